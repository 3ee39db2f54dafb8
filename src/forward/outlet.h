/* A route at work: the consumer of its queue, which feeds its pool. */
#pragma once

#include "broker/client.h"
#include "broker/rules.h"
#include "forward/pool.h"

#define ROUTE_QUEUE_PREFIX "stoatmq.route."

struct outlet {
    struct route_plan plan;
    struct client client;
    char *queue_name;
    struct queue_filter filter;
    struct consumer consumer;
    struct timer retry; /* runs while it has no queue */
    struct pool pool;
    struct trouble trouble;
    uint64_t parked_count;
    uint64_t quiet_below; /* parking is logged again once the pool has forwarded this many */
};

/* Takes the plan over. A route that is disabled only has a status. */
struct outlet *outlet_new(struct broker *broker, struct network *network, struct route_plan *plan,
                          const char *event_vhost);
/* For a plan with the same settings: its connections stay, and new ones get its certificates. */
void outlet_renew(struct outlet *outlet, struct route_plan *plan);
/* Appends its plan to `plans`. */
void outlet_free(struct outlet *outlet, struct route_plans *plans);

static inline bool outlet_takes_events(const struct outlet *outlet)
{
    return outlet->plan.config->enabled && !outlet->plan.config->source.queue[0];
}

/* By which a route's queue gets every event. */
struct binding_request outlet_event_binding(struct slice queue);
/* For one that takes events: makes sure of its queue and of that one's binding. */
bool outlet_restore(struct outlet *outlet, struct error *error);
/* What waits in its queue, or for a receipt. */
uint64_t outlet_backlog_count(const struct outlet *outlet);
void outlet_put_json(struct buffer *json, const struct outlet *outlet);
