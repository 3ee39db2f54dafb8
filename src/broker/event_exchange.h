/* Where Keycloak's events are published. A client may delete it, so its users make sure of it. */
#pragma once

#include "broker/client.h"

#define EVENT_EXCHANGE "stoatmq.keycloak"

static inline bool event_exchange_declare(struct client *client, struct error *error)
{
    struct exchange_declaration declaration = {
        .name = SLICE(EVENT_EXCHANGE), .type = SLICE("topic"), .is_durable = true};
    const struct exchange *exchange = map_get(&client->vhost->exchanges, declaration.name);
    if (!exchange)
        return client_declare_exchange(client, &declaration, error);
    return (exchange->type == &exchange_type_topic && exchange->destination.is_durable) ||
           error_set(error,
                     "exchange '" EVENT_EXCHANGE "' is not a durable topic exchange; delete it");
}
