#include "admin/endpoints.h"

const struct endpoint connections_endpoints[] = {
    {0},
};
