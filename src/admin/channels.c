#include "admin/endpoints.h"

const struct endpoint channels_endpoints[] = {
    {0},
};
