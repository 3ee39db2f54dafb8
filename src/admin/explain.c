#include "admin/endpoints.h"

const struct endpoint explain_endpoints[] = {
    {0},
};
