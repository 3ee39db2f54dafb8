#include "admin/endpoints.h"

const struct endpoint nodes_endpoints[] = {
    {0},
};
