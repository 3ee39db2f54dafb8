#include "admin/endpoints.h"

const struct endpoint queues_endpoints[] = {
    {0},
};
