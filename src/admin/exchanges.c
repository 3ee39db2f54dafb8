#include "admin/endpoints.h"

const struct endpoint exchanges_endpoints[] = {
    {0},
};
