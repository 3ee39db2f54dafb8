#include "forward/outlet.h"

#include <inttypes.h>

#include "base/json_text.h"
#include "broker/event_exchange.h"
#include "forward/line.h"
#include "forward/parking.h"
#include "message/event_headers.h"

enum {
    OUTLET_NO_QUEUE = LINE_LAST_FAULT << 1, /* a kind of trouble */
    RETRY_MS = 250,
};

static bool accepts(const struct queue_filter *filter, const struct message *message)
{
    const struct outlet *outlet = CONTAINER_OF(filter, struct outlet, filter);
    struct event_facts facts;
    event_headers_read(message_properties(message), &facts);
    return route_plan_accepts(&outlet->plan, facts.values[FACT_REALM], facts.values[FACT_TYPE]);
}

static struct queue *find_queue(const struct outlet *outlet)
{
    return vhost_find_queue(outlet->client.vhost, slice_of_text(outlet->queue_name));
}

struct binding_request outlet_event_binding(struct slice queue)
{
    return (struct binding_request){.source = SLICE(EVENT_EXCHANGE),
                                    .destination = queue,
                                    .leads_to_queue = true,
                                    .key = SLICE("#"),
                                    .arguments = SLICE("")};
}

/* A policy may set its terms, but a queue that someone else has made must be fit to keep events. */
bool outlet_restore(struct outlet *outlet, struct error *error)
{
    struct client *client = &outlet->client;
    struct queue_declaration declaration = {.name = slice_of_text(outlet->queue_name),
                                            .is_durable = true};
    struct queue *queue = find_queue(outlet);
    if (queue && !queue->stream)
        declaration.arguments = queue->arguments;
    queue = event_exchange_declare(client, error) ? client_declare_queue(client, declaration, error)
                                                  : NULL;
    if (!queue)
        return error_wrap(error, "%s", outlet->trouble.subject);
    if (outlet->plan.config->realms.patterns.count + outlet->plan.config->events.patterns.count > 0)
        rules_of(queue)->filter = &outlet->filter;
    struct binding_request binding = outlet_event_binding(queue->name);
    return client_bind(client, &binding, error) || error_wrap(error, "%s", outlet->trouble.subject);
}

/* A stream is read from its start, by a group that is named after the route. */
static bool start_consuming(struct outlet *outlet, struct error *error)
{
    struct queue *queue =
        !outlet_takes_events(outlet) || outlet_restore(outlet, error)
            ? client_find_queue(&outlet->client, slice_of_text(outlet->queue_name), error)
            : NULL;
    char *group = memory_format(ROUTE_QUEUE_PREFIX "%s", outlet->plan.config->name);
    struct consume_options options = {.start.kind = START_AT_FIRST, .group = slice_of_text(group)};
    bool ok = queue && consumer_start(&outlet->consumer, queue, &options, error);
    free(group);
    return ok;
}

static void retry_in(struct outlet *outlet, uint64_t delay_ms)
{
    struct broker *broker = outlet->pool.broker;
    timer_start(&broker->timers, &outlet->retry, broker->clock->now_ms + delay_ms);
}

static void on_retry(struct timer *timer)
{
    struct outlet *outlet = CONTAINER_OF(timer, struct outlet, retry);
    struct error error;
    if (start_consuming(outlet, &error)) {
        trouble_end(&outlet->trouble, OUTLET_NO_QUEUE);
        return;
    }
    error_prefix(&error, "it waits for its queue");
    trouble_report(&outlet->trouble, OUTLET_NO_QUEUE, error.message);
    retry_in(outlet, RETRY_MS);
}

static bool has_room(struct consumer *consumer)
{
    const struct pool *pool = &CONTAINER_OF(consumer, struct outlet, consumer)->pool;
    consumer->hindrance = pool->open_count > 0 ? HINDRANCE_PREFETCH : HINDRANCE_UNREACHABLE;
    return pool_has_room(pool);
}

static void deliver(struct consumer *consumer, struct delivery *delivery)
{
    pool_add(&CONTAINER_OF(consumer, struct outlet, consumer)->pool, delivery);
}

static void on_cancelled(struct consumer *consumer)
{
    retry_in(CONTAINER_OF(consumer, struct outlet, consumer), 0);
}

static void describe(const struct consumer *consumer, struct consumer_facts *facts)
{
    const struct outlet *outlet = CONTAINER_OF(consumer, struct outlet, consumer);
    const struct route_config *config = outlet->plan.config;
    *facts = (struct consumer_facts){
        .tag = slice_of_text(outlet->trouble.subject),
        .destination = slice_of_text(config->remote.destination),
        .needs_ack = true,
        .prefetch = config->remote.max_in_flight,
        .unacked_count = outlet->pool.shipment_count,
    };
}

static void on_room(struct pool *pool)
{
    consumer_wake(&CONTAINER_OF(pool, struct outlet, pool)->consumer);
}

static bool park(struct pool *pool, struct delivery *delivery, const char *words)
{
    struct outlet *outlet = CONTAINER_OF(pool, struct outlet, pool);
    char *name = memory_format("stoatmq.parked.%s", outlet->plan.config->name);
    struct error error;
    bool is_parked = parking_move(&outlet->client, delivery, slice_of_text(name), words, &error);
    outlet->parked_count += is_parked;
    if (pool->forwarded_count >= outlet->quiet_below)
        log_warn(pool->broker->logger, "%s: %s in queue '%s'%s%s", outlet->trouble.subject,
                 is_parked ? "parking what is refused" : "can't park what is refused", name,
                 is_parked ? "" : ": ", is_parked ? "" : error.message);
    outlet->quiet_below = pool->forwarded_count + 1;
    free(name);
    return is_parked;
}

struct outlet *outlet_new(struct broker *broker, struct network *network, struct route_plan *plan,
                          const char *event_vhost)
{
    static const struct consumer_calls consumer_calls = {.has_room = has_room,
                                                         .deliver = deliver,
                                                         .on_cancelled = on_cancelled,
                                                         .describe = describe};
    static const struct pool_calls pool_calls = {on_room, park};
    const struct route_config *config = plan->config;
    struct outlet *outlet = memory_alloc(sizeof *outlet);
    *outlet = (struct outlet){
        .plan = *plan,
        .queue_name = config->source.queue[0]
                          ? memory_strdup(config->source.queue)
                          : memory_format(ROUTE_QUEUE_PREFIX "%s", config->name),
        .filter = {accepts},
        .consumer = {.calls = &consumer_calls, .spares_queue = true},
        .retry.fire = on_retry,
        .pool = {.calls = &pool_calls,
                 .broker = broker,
                 .network = network,
                 .plan = &outlet->plan,
                 .trouble = &outlet->trouble},
        .trouble = {.logger = broker->logger,
                    .clock = broker->clock,
                    .subject = memory_format("route '%s'", config->name)},
    };
    *plan = (struct route_plan){0};
    const char *vhost = config->source.queue[0] ? config->source.vhost : event_vhost;
    client_init(&outlet->client, vhost_declare(broker, slice_of_text(vhost)), &login_of_broker);
    pool_start(&outlet->pool);
    if (config->enabled)
        on_retry(&outlet->retry);
    return outlet;
}

void outlet_renew(struct outlet *outlet, struct route_plan *plan)
{
    outlet->plan.config = plan->config;
    if (plan->tls)
        tls_context_swap(outlet->plan.tls, plan->tls);
}

void outlet_free(struct outlet *outlet, struct route_plans *plans)
{
    struct queue *queue = find_queue(outlet);
    if (queue && queue->rules && queue->rules->filter == &outlet->filter)
        queue->rules->filter = NULL;
    pool_free(&outlet->pool);
    if (outlet->consumer.queue)
        consumer_stop(&outlet->consumer);
    timer_stop(&outlet->pool.broker->timers, &outlet->retry);
    trouble_free(&outlet->trouble);
    route_plans_push(plans, outlet->plan);
    free(outlet->queue_name);
    free(outlet);
}

uint64_t outlet_backlog_count(const struct outlet *outlet)
{
    const struct queue *queue =
        outlet->consumer.queue ? outlet->consumer.queue : find_queue(outlet);
    return (queue ? queue_waiting_count(queue) : 0) + outlet->pool.shipment_count;
}

static void put_backlog(struct buffer *json, const struct outlet *outlet)
{
    uint64_t oldest_ms = pool_oldest_ms(&outlet->pool);
    json_put_number(json, "backlog", outlet_backlog_count(outlet));
    json_put_time(json, "oldest_event", oldest_ms);
    if (oldest_ms > 0)
        json_put_number(json, "oldest_event_age_ms", pool_oldest_age_ms(&outlet->pool));
    else
        json_put_text(json, "oldest_event_age_ms", NULL);
}

void outlet_put_json(struct buffer *json, const struct outlet *outlet)
{
    const struct route_config *config = outlet->plan.config;
    const struct pool *pool = &outlet->pool;
    char *remote = memory_format("%s:%" PRIu64, config->remote.host, config->remote.port);
    json_put_opening(json, NULL, '{');
    json_put_text(json, "name", config->name);
    json_put_flag(json, "enabled", config->enabled);
    json_put_string(json, "vhost", outlet->client.vhost->name);
    json_put_text(json, "queue", outlet->queue_name);
    json_put_text(json, "remote", remote);
    json_put_text(json, "destination", config->remote.destination);
    json_put_flag(json, "connected", pool->open_count > 0);
    json_put_number(json, "connections", pool->open_count);
    put_backlog(json, outlet);
    json_put_number(json, "in_flight", pool_in_flight_count(pool));
    json_put_number(json, "forwarded", pool->forwarded_count);
    json_put_number(json, "parked", outlet->parked_count);
    trouble_put_json(json, &outlet->trouble);
    put_u8(json, '}');
    free(remote);
}
