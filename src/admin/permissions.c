#include "admin/endpoints.h"

const struct endpoint permissions_endpoints[] = {
    {0},
};
