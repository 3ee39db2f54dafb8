/* Publishing and getting messages, for trying things out. */
#include "admin/messages.h"

#include "admin/endpoints.h"

enum {
    PUBLISH_BODY_MAX_BYTES = 512 * KIB /* it is parsed in one turn */
};

const struct endpoint messages_endpoints[] = {
    {"POST", "/api/exchanges/{vhost}/{name}/publish", api_publish, .access = HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_READS_JSON | ENDPOINT_IS_ROUTINE, .body_max_bytes = PUBLISH_BODY_MAX_BYTES},
    {"POST", "/api/queues/{vhost}/{name}/get", api_get_messages, .access = HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_READS_JSON},
    {0},
};
