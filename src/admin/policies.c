#include "admin/endpoints.h"

const struct endpoint policies_endpoints[] = {
    {0},
};
