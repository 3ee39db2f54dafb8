/* Finding the queues that a message goes to. Each is found once, however many ways lead to it. */
#pragma once

#include "base/list.h"
#include "store/store.h"

/* What a binding can lead to. The first member of both a queue and an exchange. */
struct destination {
    uint64_t id;
    uint64_t reached_by;  /* the last routing that came here */
    struct list bindings; /* those that lead here */
    bool is_queue;
    bool is_durable;
};

DEFINE_DEQUE(destinations, struct destination *);
DEFINE_DEQUE(store_targets, struct store_target);

/* Reused from one message to the next. */
struct routing {
    uint64_t serial;
    uint64_t match_count; /* ever, with repeats */
    struct destinations queues;
    struct destinations exchanges; /* reached, and yet to be gone through */
    struct store_targets targets;
};

static inline void routing_begin(struct routing *routing)
{
    routing->serial++;
    destinations_clear(&routing->queues);
}

static inline void routing_reach(struct routing *routing, struct destination *destination)
{
    routing->match_count++;
    if (destination->reached_by == routing->serial)
        return;
    destination->reached_by = routing->serial;
    destinations_push(destination->is_queue ? &routing->queues : &routing->exchanges, destination);
}

static inline void routing_free(struct routing *routing)
{
    destinations_free(&routing->queues);
    destinations_free(&routing->exchanges);
    store_targets_free(&routing->targets);
}
