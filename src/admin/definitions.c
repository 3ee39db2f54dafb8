#include "admin/definitions.h"

#include "admin/endpoints.h"

enum {
    FILE_MAX_BYTES = 32 * MIB
};

const struct endpoint definitions_endpoints[] = {
    {"GET", "/api/definitions", definitions_export, .access = HTTP_FOR_ADMINISTRATORS},
    {"GET", "/api/definitions/{vhost}", definitions_export, HTTP_FOR_ADMINISTRATORS,
     .flags = ENDPOINT_OVERSEES},
    {"POST", "/api/definitions", definitions_import, HTTP_FOR_ADMINISTRATORS,
     .body_max_bytes = FILE_MAX_BYTES},
    {"POST", "/api/definitions/{vhost}", definitions_import, HTTP_FOR_ADMINISTRATORS,
     ENDPOINT_OVERSEES, FILE_MAX_BYTES},
    {0},
};
