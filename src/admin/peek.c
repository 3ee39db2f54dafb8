#include "admin/endpoints.h"

const struct endpoint peek_endpoints[] = {
    {0},
};
