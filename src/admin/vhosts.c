#include "admin/endpoints.h"

const struct endpoint vhosts_endpoints[] = {
    {0},
};
