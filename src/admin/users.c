#include "admin/endpoints.h"

const struct endpoint users_endpoints[] = {
    {0},
};
