/* A message's way in: through the exchanges, into the log if it must, and on to the queues. */
#include "broker/client.h"

static bool route(struct client *client, const struct message *message, struct routing *routing,
                  struct error *error)
{
    routing_begin(routing);
    if (message->exchange_size == 0) {
        struct queue *queue = map_get(&client->vhost->queues, message_routing_key(message));
        if (queue)
            routing_reach(routing, &queue->destination);
        return true;
    }

    struct exchange *exchange = client_find_exchange(client, message_exchange(message), error);
    if (!exchange)
        return false;
    if (exchange->is_internal)
        return error_set_code(error, REFUSED_ACCESS, "cannot publish to internal " RESOURCE_FORMAT,
                              EXCHANGE_ARGS(exchange));
    routing_reach(routing, &exchange->destination);
    while (destinations_count(&routing->exchanges) > 0) {
        exchange = exchange_of(destinations_pop_first(&routing->exchanges));
        exchange->type->route(exchange, message, routing);
    }
    return true;
}

bool client_publish(struct client *client, struct message *message, struct publication *publication,
                    struct error *error)
{
    struct broker *broker = client->vhost->broker;
    struct routing *routing = &broker->routing;
    if (!route(client, message, routing, error))
        return false;
    message->serial = ++broker->last_serial;
    message->arrival_ms = broker->clock->wall_ms;

    size_t queue_count = destinations_count(&routing->queues);
    *publication = (struct publication){.is_routed = queue_count > 0};
    for (size_t i = 0; i < queue_count; i++)
        queue_admit(queue_of(*destinations_at(&routing->queues, i)), message, &routing->targets);
    if (store_targets_count(&routing->targets) > 0) {
        publication->position =
            store_append(broker->store, message, store_targets_first(&routing->targets),
                         store_targets_count(&routing->targets));
        publication->must_pause = store_is_congested(broker->store);
    }
    for (size_t i = 0; i < queue_count; i++)
        queue_push(queue_of(*destinations_at(&routing->queues, i)), message);
    return true;
}
