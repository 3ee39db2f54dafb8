#include "broker/publish.h"

#include "broker/client.h"
#include "broker/event_buffer.h"
#include "message/directions.h"

/* NULL stands for the default exchange. */
static void route_by_key(struct vhost *vhost, struct exchange *exchange,
                         const struct message *message, struct slice key)
{
    struct routing *routing = &vhost->broker->routing;
    struct queue *queue = exchange ? NULL : vhost_find_queue(vhost, key);
    if (exchange)
        exchange->router->route(exchange, message, key, routing);
    else if (queue)
        routing_reach(routing, &queue->destination);
}

static void route_by_all_keys(struct vhost *vhost, struct exchange *exchange,
                              const struct message *message)
{
    static const char *const headers[] = {"CC", "BCC"};
    route_by_key(vhost, exchange, message, message_routing_key(message));
    if (!message->has_directions || (exchange && !exchange->router->heeds_key))
        return;
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        struct reader keys = directions_keys(message, headers[i]);
        for (struct slice key; directions_next_key(&keys, &key);)
            route_by_key(vhost, exchange, message, key);
    }
}

static void reach_by_name(struct vhost *vhost, struct slice name, const struct message *message)
{
    struct exchange *exchange = name.size > 0 ? map_get(&vhost->exchanges, name) : NULL;
    if (exchange)
        routing_reach(&vhost->broker->routing, &exchange->destination);
    else if (name.size == 0)
        route_by_all_keys(vhost, NULL, message);
}

static struct destinations *follow_exchanges(struct vhost *vhost, const struct message *message)
{
    struct routing *routing = &vhost->broker->routing;
    while (destinations_count(&routing->exchanges) > 0) {
        struct exchange *exchange = exchange_of(destinations_pop_first(&routing->exchanges));
        uint64_t match_count = routing->match_count;
        if (exchange->waiting_room && message->due_ms > 0)
            routing_reach(routing, &exchange->waiting_room->destination);
        else
            route_by_all_keys(vhost, exchange, message);
        if (exchange->alternate.size > 0 && routing->match_count == match_count)
            reach_by_name(vhost, exchange->alternate, message);
    }
    return &routing->queues;
}

struct destinations *publish_route_from(struct exchange *exchange, const struct message *message)
{
    routing_begin(&exchange->vhost->broker->routing);
    routing_reach(&exchange->vhost->broker->routing, &exchange->destination);
    return follow_exchanges(exchange->vhost, message);
}

struct destinations *publish_route(struct vhost *vhost, const struct message *message)
{
    routing_begin(&vhost->broker->routing);
    reach_by_name(vhost, message_exchange(message), message);
    return follow_exchanges(vhost, message);
}

void publish_stamp(const struct broker *broker, struct message *message)
{
    uint64_t delay_ms = message->has_directions ? directions_delay_ms(message) : 0;
    message->due_ms = delay_ms > 0 ? broker->clock->wall_ms + delay_ms + 1 : 0;
}

static log_position store_for_targets(struct broker *broker, struct intake *intake)
{
    struct store_targets *targets = &broker->routing.targets;
    struct publication *publication = intake->publication;
    log_position position = store_append(
        broker->store, intake->message, store_targets_first(targets), store_targets_count(targets));
    store_targets_clear(targets);
    publication->position = MAX(publication->position, position);
    if (store_is_congested(broker->store))
        publication->waiters = &broker->relief_waiters;
    return position;
}

static void push_admitted(struct broker *broker, struct destination *const *queues,
                          size_t queue_count, struct intake *intake)
{
    struct store_targets *targets = &broker->routing.targets;
    if (intake->needs_group)
        store_group_begin(broker->store, store_size_bound(intake->message, queue_count));
    log_position position =
        store_targets_count(targets) > 0 ? store_for_targets(broker, intake) : 0;
    for (size_t i = 0; i < queue_count; i++) {
        struct queue *queue = queue_of(queues[i]);
        queue_push(queue, intake, position);
        struct list *waiters = queue->buffer ? event_buffer_note_push(queue->buffer) : NULL;
        if (!intake->publication->waiters)
            intake->publication->waiters = waiters;
    }
    if (intake->needs_group)
        store_group_end(broker->store);
}

static bool may_pass(const struct intake *intake)
{
    const struct message *message = intake->message;
    return !intake->is_moved && !intake->is_return && !intake->may_be_repeat &&
           !intake->needs_group && !message->can_expire && !message->has_directions &&
           !message->has_died && message->due_ms == 0;
}

static inline void enqueue(struct broker *broker, struct destination *const *queues,
                           size_t queue_count, struct intake *intake)
{
    struct message *message = intake->message;
    message->serial = ++broker->last_serial;
    if (message->arrival_ms == 0)
        message->arrival_ms = broker->clock->wall_ms;
    intake->publication->is_routed |= queue_count > 0;
    if (!intake->is_moved && !message->has_died) {
        broker->arrivals.received++;
        broker->arrivals.unroutable += queue_count == 0;
    }
    bool is_plain = may_pass(intake);
    bool has_entered = false;
    for (size_t i = 0; i < queue_count; i++) {
        if (is_plain && queue_pass(queue_of(queues[i]), message))
            continue;
        queue_admit(queue_of(queues[i]), intake, &broker->routing.targets);
        has_entered = true;
    }
    if (has_entered || !is_plain)
        push_admitted(broker, queues, queue_count, intake);
}

void publish_to(struct broker *broker, const struct destinations *queues, struct intake *intake)
{
    enqueue(broker, destinations_first(queues), destinations_count(queues), intake);
}

void publish_to_one(struct queue *queue, struct intake *intake)
{
    enqueue(queue->broker, &(struct destination *){&queue->destination}, 1, intake);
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

void publish_as_reply(const struct vhost *vhost, struct message *message,
                      struct publication *publication)
{
    struct reply_address *address = map_get(&vhost->reply_addresses, message_routing_key(message));
    if (address) {
        vhost->broker->arrivals.unroutable--; /* it found no queue just now */
        address->take(address, message, publication);
    }
    publication->is_routed = address != NULL;
}

bool client_publish(struct client *client, struct message *message, struct publication *publication,
                    struct error *error)
{
    struct vhost *vhost = client->vhost;
    struct intake intake = {.message = message, .publication = publication};
    *publication = (struct publication){0};
    publish_stamp(vhost->broker, message);
    if (message->exchange_size > 0) {
        struct exchange *exchange = find_entrance(client, message_exchange(message), error);
        if (exchange)
            publish_to(vhost->broker, publish_route_from(exchange, message), &intake);
        return exchange != NULL;
    }
    struct queue *queue =
        message->has_directions ? NULL : vhost_find_queue(vhost, message_routing_key(message));
    if (queue)
        publish_to_one(queue, &intake);
    else
        publish_to(vhost->broker, publish_route(vhost, message), &intake);
    if (!publication->is_routed)
        publish_as_reply(vhost, message, publication);
    return true;
}
