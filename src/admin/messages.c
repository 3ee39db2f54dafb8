#include "admin/endpoints.h"

const struct endpoint messages_endpoints[] = {
    {0},
};
