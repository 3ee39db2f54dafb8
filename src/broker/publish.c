#include "broker/publish.h"

#include "broker/client.h"
#include "broker/event_buffer.h"

static struct destinations *route(struct destination *start, const struct message *message,
                                  struct routing *routing)
{
    routing_begin(routing);
    if (start)
        routing_reach(routing, start);
    while (destinations_count(&routing->exchanges) > 0) {
        struct exchange *exchange = exchange_of(destinations_pop_first(&routing->exchanges));
        exchange->type->route(exchange, message, routing);
    }
    return &routing->queues;
}

struct destinations *publish_route(struct vhost *vhost, const struct message *message)
{
    void *start = message->exchange_size > 0
                      ? map_get(&vhost->exchanges, message_exchange(message))
                      : vhost_find_queue(vhost, message_routing_key(message));
    return route(start, message, &vhost->broker->routing);
}

static void enqueue(struct broker *broker, struct destination *const *queues, size_t queue_count,
                    struct message *message, struct publication *publication)
{
    struct store_targets *targets = &broker->routing.targets;
    log_position position = 0;
    message->serial = ++broker->last_serial;
    message->arrival_ms = broker->clock->wall_ms;
    publication->is_routed |= queue_count > 0;
    for (size_t i = 0; i < queue_count; i++)
        queue_admit(queue_of(queues[i]), message, targets);

    if (store_targets_count(targets) > 0) {
        position = store_append(broker->store, message, store_targets_first(targets),
                                store_targets_count(targets));
        publication->position = MAX(publication->position, position);
        store_targets_clear(targets);
        if (store_is_congested(broker->store))
            publication->waiters = &broker->relief_waiters;
    }
    for (size_t i = 0; i < queue_count; i++) {
        struct queue *queue = queue_of(queues[i]);
        queue_push(queue, message, position);
        struct list *waiters = queue->buffer ? event_buffer_note_push(queue->buffer) : NULL;
        if (!publication->waiters)
            publication->waiters = waiters;
    }
}

void publish_to(struct broker *broker, const struct destinations *queues, struct message *message,
                struct publication *publication)
{
    enqueue(broker, destinations_first(queues), destinations_count(queues), message, publication);
}

static struct exchange *find_entrance(const struct client *client, struct slice name,
                                      struct error *error)
{
    struct exchange *exchange = client_find_exchange(client, name, error);
    if (!exchange || !exchange->is_internal)
        return exchange;
    error_format(error, REFUSED_ACCESS, "cannot publish to internal " RESOURCE_FORMAT,
                 EXCHANGE_ARGS(exchange));
    return NULL;
}

bool client_may_publish(const struct client *client, struct slice exchange, struct error *error)
{
    return exchange.size == 0 || find_entrance(client, exchange, error);
}

static void offer_as_reply(const struct vhost *vhost, struct message *message,
                           struct publication *publication)
{
    struct reply_address *address = map_get(&vhost->reply_addresses, message_routing_key(message));
    if (address)
        address->take(address, message, publication);
    publication->is_routed = address != NULL;
}

bool client_publish(struct client *client, struct message *message, struct publication *publication,
                    struct error *error)
{
    struct vhost *vhost = client->vhost;
    struct broker *broker = vhost->broker;
    *publication = (struct publication){0};
    if (message->exchange_size == 0) {
        struct queue *queue = vhost_find_queue(vhost, message_routing_key(message));
        if (queue)
            enqueue(broker, &(struct destination *){&queue->destination}, 1, message, publication);
        else
            offer_as_reply(vhost, message, publication);
        return true;
    }

    struct exchange *exchange = find_entrance(client, message_exchange(message), error);
    if (exchange)
        publish_to(broker, route(&exchange->destination, message, &broker->routing), message,
                   publication);
    return exchange != NULL;
}
