#include "admin/endpoints.h"

const struct endpoint bindings_endpoints[] = {
    {0},
};
