#include "forward/forwarder.h"

#include <inttypes.h>

#include "base/json_text.h"
#include "broker/event_exchange.h"
#include "forward/outlet.h"
#include "http/response.h"

DEFINE_DEQUE(queues, struct queue *);

static bool is_fed(const struct forwarder *forwarder, const struct queue *queue)
{
    for (size_t i = 0; i < outlets_count(&forwarder->outlets); i++) {
        const struct outlet *outlet = *outlets_at(&forwarder->outlets, i);
        if (outlet_takes_events(outlet) && outlet->client.vhost == queue->vhost &&
            slice_equals(queue->name, slice_of_text(outlet->queue_name)))
            return true;
    }
    return false;
}

/* What it holds stays, for when its route comes back. */
static void retire(struct queue *queue)
{
    struct client client;
    struct error error;
    client_init(&client, queue->vhost, &login_of_broker);
    struct binding_request binding = outlet_event_binding(queue->name);
    client_unbind(&client, &binding, &error);
    uint64_t count = queue_waiting_count(queue);
    if (count > 0)
        log_warn(queue->broker->logger,
                 "queue '%.*s' keeps %" PRIu64 " events, but its route is removed or disabled",
                 SLICE_ARGS(queue->name), count);
    else if (queue->consumer_count == 0 && queue->references == 1)
        vhost_remove_queue(queue->vhost, queue);
}

/* Or the queue of a route that is gone would grow for ever. */
static void retire_queues(const struct forwarder *forwarder)
{
    struct queues orphans = {0};
    map_for_each(struct vhost, vhost, &forwarder->broker->vhosts) {
        const struct exchange *exchange = map_get(&vhost->exchanges, SLICE(EVENT_EXCHANGE));
        if (!exchange)
            continue;
        list_for_each(link, &exchange->bindings) {
            struct binding *binding = CONTAINER_OF(link, struct binding, source_link);
            struct queue *queue =
                binding->destination->is_queue ? queue_of(binding->destination) : NULL;
            if (queue && slice_starts_with(queue->name, SLICE(ROUTE_QUEUE_PREFIX)) &&
                slice_equals(binding->key, SLICE("#")) && binding->arguments.size == 0 &&
                !is_fed(forwarder, queue))
                queues_push(&orphans, queue);
        }
    }
    while (queues_count(&orphans) > 0)
        retire(queues_pop_first(&orphans));
    queues_free(&orphans);
}

/* Takes it out of `old`. NULL if none has the same settings. */
static struct outlet *take_equal(struct outlets *old, const struct route_config *config)
{
    for (size_t i = 0; i < outlets_count(old); i++) {
        struct outlet *outlet = *outlets_at(old, i);
        if (route_config_equals(outlet->plan.config, config)) {
            outlets_remove(old, i, 1);
            return outlet;
        }
    }
    return NULL;
}

static void free_outlets(struct outlets *outlets, struct route_plans *plans)
{
    while (outlets_count(outlets) > 0)
        outlet_free(outlets_pop_first(outlets), plans);
    outlets_free(outlets);
}

/* The old ones end first, so that their messages are back in order before the new ones start. */
void forwarder_apply(struct forwarder *forwarder, struct route_plans *plans)
{
    struct outlets old = forwarder->outlets;
    forwarder->outlets = (struct outlets){0};
    for (size_t i = 0; i < route_plans_count(plans); i++)
        outlets_push(&forwarder->outlets, take_equal(&old, route_plans_at(plans, i)->config));
    struct route_plans old_plans = {0};
    free_outlets(&old, &old_plans);
    route_plans_unload(&old_plans);
    for (size_t i = 0; i < route_plans_count(plans); i++) {
        struct outlet **outlet = outlets_at(&forwarder->outlets, i);
        if (*outlet)
            outlet_renew(*outlet, route_plans_at(plans, i));
        else
            *outlet = outlet_new(forwarder->broker, forwarder->network, route_plans_at(plans, i),
                                 forwarder->event_vhost);
    }
    retire_queues(forwarder);
}

bool forwarder_restore(void *context, struct error *error)
{
    const struct forwarder *forwarder = context;
    for (size_t i = 0; i < outlets_count(&forwarder->outlets); i++) {
        struct outlet *outlet = *outlets_at(&forwarder->outlets, i);
        if (outlet_takes_events(outlet) && !outlet_restore(outlet, error))
            return false;
    }
    return true;
}

void forwarder_stop(struct forwarder *forwarder)
{
    for (size_t i = 0; i < outlets_count(&forwarder->outlets); i++)
        pool_stop(&(*outlets_at(&forwarder->outlets, i))->pool);
}

void forwarder_free(struct forwarder *forwarder, struct route_plans *plans)
{
    route_plans_unload(plans);
    free_outlets(&forwarder->outlets, plans);
}

static void answer_status(void *context, struct http_call *call)
{
    const struct forwarder *forwarder = context;
    struct buffer json = {0};
    json_put_opening(&json, NULL, '[');
    for (size_t i = 0; i < outlets_count(&forwarder->outlets); i++)
        outlet_put_json(&json, *outlets_at(&forwarder->outlets, i));
    put_u8(&json, ']');
    http_answer_json(call, &json);
}

struct http_route forwarder_status_route(struct forwarder *forwarder)
{
    return (struct http_route){.method = "GET",
                               .path = "/api/routes",
                               .handle = answer_status,
                               .context = forwarder,
                               .access = HTTP_FOR_MONITORS};
}
