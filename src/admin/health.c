#include "admin/endpoints.h"

const struct endpoint health_endpoints[] = {
    {0},
};
