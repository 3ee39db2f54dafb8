#include "admin/endpoints.h"

const struct endpoint redrive_endpoints[] = {
    {0},
};
