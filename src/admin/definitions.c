#include "admin/endpoints.h"

const struct endpoint definitions_endpoints[] = {
    {0},
};
