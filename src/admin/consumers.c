#include "admin/endpoints.h"

const struct endpoint consumers_endpoints[] = {
    {0},
};
