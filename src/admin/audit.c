#include "admin/endpoints.h"

const struct endpoint audit_endpoints[] = {
    {0},
};
