/* The far side of a queue. A protocol embeds a consumer in its own struct, and keeps each delivery
 * until it settles or requeues it. */
#pragma once

#include "broker/lane.h"

struct consumer;

/* A message that has left its lane, but not yet its queue. */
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
    struct queue *queue; /* NULL once it has stopped */
    struct list link;
    struct list ready_link;
};

/* Deliveries start when the broker next runs. */
bool consumer_start(struct consumer *consumer, struct queue *queue, struct error *error);
/* Requeues nothing. May delete an auto-delete queue. */
void consumer_stop(struct consumer *consumer);
/* Says that it may have room again. Harmless once it has stopped. */
void consumer_wake(struct consumer *consumer);

/* For a delivery that is kept for later: if memory is short and the store has the message, this
 * lets go of it. */
void delivery_trim(struct delivery *delivery);
/* Each delivery ends in one of these, even if its queue is gone by then. */
void delivery_settle(struct delivery *delivery);
void delivery_requeue(struct delivery *delivery);
