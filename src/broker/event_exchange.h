/* Where Keycloak's events are published. A client may delete it, so its users make sure of it. */
#pragma once

#include "broker/client.h"

#define EVENT_EXCHANGE "stoatmq.keycloak"

static inline bool event_exchange_declare(struct client *client, struct error *error)
{
    struct exchange_declaration declaration = {
        .name = SLICE(EVENT_EXCHANGE), .type = SLICE("topic"), .is_durable = true};
    return map_get(&client->vhost->exchanges, declaration.name) ||
           client_declare_exchange(client, &declaration, error);
}
