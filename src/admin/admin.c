#include "admin/admin.h"

#include <stdlib.h>

#include "admin/endpoints.h"

static const struct endpoint *const resources[] = {
    session_endpoints,   nodes_endpoints,       health_endpoints,      vhosts_endpoints,
    users_endpoints,     permissions_endpoints, exchanges_endpoints,   queues_endpoints,
    bindings_endpoints,  policies_endpoints,    connections_endpoints, channels_endpoints,
    consumers_endpoints, messages_endpoints,    peek_endpoints,        redrive_endpoints,
    explain_endpoints,   definitions_endpoints, audit_endpoints,       arrivals_endpoints,
};

void admin_add_routes(struct admin *admin, struct http_routes *routes)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        for (const struct endpoint *row = resources[i]; row->path; row++)
            count++;
    struct entrance *entrance = admin->entrances = memory_alloc(count * sizeof *entrance);
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        for (const struct endpoint *row = resources[i]; row->path; row++) {
            *entrance = (struct entrance){admin, row};
            http_routes_push(routes, (struct http_route){.method = row->method,
                                                         .path = row->path,
                                                         .handle = api_handle,
                                                         .context = entrance++,
                                                         .access = row->access,
                                                         .body_max_bytes = row->body_max_bytes,
                                                         .owner_body_max_bytes =
                                                             row->flags & ENDPOINT_TAKES_ANY_MESSAGE
                                                                 ? GIB + row->body_max_bytes
                                                                 : 0});
        }
    }
}

void admin_free(struct admin *admin)
{
    while (admin_listeners_count(&admin->listeners) > 0)
        free(admin_listeners_pop_last(&admin->listeners).host);
    admin_listeners_free(&admin->listeners);
    free(admin->entrances);
}
