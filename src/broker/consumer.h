/* The far side of a queue. A protocol embeds a consumer in its own struct, and keeps each delivery
 * until it settles or requeues it. */
#pragma once

#include "base/list.h"
#include "broker/lane.h"

struct consumer;

/* A message that has left its lane, but not yet its queue. In a stream, its number is its offset.
 */
struct delivery {
    struct lane *lane;
    struct entry entry;
    uint32_t body_size;
    bool is_redelivery;
};

/* None of these may add or remove a consumer or a queue. */
struct consumer_calls {
    /* After a no, it isn't asked again until consumer_wake. */
    bool (*has_room)(struct consumer *consumer);
    void (*deliver)(struct consumer *consumer, struct delivery *delivery);
    /* Its queue was deleted, and it is no longer on it. */
    void (*on_cancelled)(struct consumer *consumer);
};

struct consumer {
    const struct consumer_calls *calls;
    bool is_exclusive;
    struct queue *queue;       /* NULL once it has stopped; on a stream, its cursor's */
    struct audience *audience; /* while any consumer of the queue has a selector */
    struct list link;
    struct list ready_link;
    struct list starved_link;
    bool was_served; /* since it was last woken from starving */
};

/* Consumers that wait for room that they share, such as their connection's. The first to be woken
 * may take all of it, so those that got none last time go first. */
struct starved {
    struct list unserved;
    struct list served;
};

struct stream_start {
    enum {
        START_AT_NEXT,
        START_AT_FIRST,
        START_AT_LAST,
        START_AT_OFFSET,
        START_AT_TIME, /* in ms since the Unix epoch */
    } kind;
    uint64_t value;
};

struct consume_options {
    struct slice selector; /* what doesn't match stays for others; empty for none */
    /* For streams. */
    struct stream_start start;
    struct slice group; /* empty for a position of its own */
};

/* The caller sets `calls` and `is_exclusive`. Deliveries start when the broker next runs. */
bool consumer_start(struct consumer *consumer, struct queue *queue,
                    const struct consume_options *options, struct error *error);
/* Requeues nothing. May delete an auto-delete queue. */
void consumer_stop(struct consumer *consumer);
/* Takes it off its queue, and no more. */
void consumer_detach(struct consumer *consumer);
/* Says that it may have room again. Harmless once it has stopped. */
void consumer_wake(struct consumer *consumer);

void starved_init(struct starved *starved);
/* Returns false, for `has_room` to return. */
bool starved_add(struct starved *starved, struct consumer *consumer);
void starved_wake(struct starved *starved);

/* One of the three calls that end a delivery. */
typedef void delivery_outcome(struct delivery *delivery);

/* For a delivery that is kept for later: if memory is short and the store has the message, this
 * lets go of it. */
void delivery_trim(struct delivery *delivery);
/* Each delivery ends in one of these, even if its queue is gone by then. */
void delivery_settle(struct delivery *delivery);
void delivery_requeue(struct delivery *delivery);
/* Dead-letters it, which may deliver to any consumer, or else settles it. */
void delivery_reject(struct delivery *delivery);
