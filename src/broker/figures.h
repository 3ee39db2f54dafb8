/* What a queue holds now, and why that isn't leaving. Nothing here is sampled. */
#pragma once

#include "broker/queue.h"

enum stuck_reason {
    NOT_STUCK,
    STUCK_NO_CONSUMER,
    STUCK_PREFETCH_FULL,
    STUCK_CONSUMER_NOT_READING,
    STUCK_ROUTE_DOWN,
    STUCK_NO_MATCHING_CONSUMER,
    STUCK_AWAITING_HANDOVER,
    STUCK_UNREADABLE,
    STUCK_DEAD_LETTERS_HELD,
    STUCK_DELAYED,
    STUCK_REASON_COUNT,
};

/* Bytes are those of bodies. All that a stream retains counts as ready. */
struct queue_figures {
    uint64_t ready_count;
    uint64_t unacked_count;
    uint64_t message_count; /* of both */
    uint64_t ready_bytes;
    uint64_t unacked_bytes;
    uint64_t message_bytes;
    uint64_t delayed_count; /* and waiting for a retry */
    uint64_t dying_count;   /* dead letters that have yet to leave */
    uint64_t consumer_count;
    struct traffic traffic;
};

struct queue_figures queue_figures(struct queue *queue);
void queue_figures_add(struct queue_figures *sum, const struct queue_figures *more);

enum stuck_reason queue_stuck_reason(struct queue *queue);
/* NULL for NOT_STUCK. */
const char *stuck_reason_name(enum stuck_reason reason);
