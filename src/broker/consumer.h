/* The far side of a queue. A protocol embeds a consumer in its own struct, and keeps each delivery
 * until it settles or requeues it. */
#pragma once

#include "base/list.h"
#include "broker/delivery.h"

struct consumer;
struct consumer_facts;

/* Why a consumer has no room. */
enum hindrance {
    HINDRANCE_PREFETCH,    /* it has as many unanswered deliveries as it may */
    HINDRANCE_NOT_READING, /* what was sent to it backs up in its connection */
    HINDRANCE_UNREACHABLE, /* it is a route, and has no connection */
    HINDRANCE_COUNT,
};

/* None of these may add or remove a consumer or a queue. */
struct consumer_calls {
    /* With a no, it sets `consumer->hindrance`, and isn't asked again until consumer_wake. */
    bool (*has_room)(struct consumer *consumer);
    void (*deliver)(struct consumer *consumer, struct delivery *delivery);
    /* Its queue was deleted, and it is no longer on it. */
    void (*on_cancelled)(struct consumer *consumer);
    /* For operators. May be NULL. */
    void (*describe)(const struct consumer *consumer, struct consumer_facts *facts);
    /* Only of one that never answers: takes a message as it is, which the queue then need not keep
     * track of. After a no, which changes nothing, the message goes the usual way. */
    bool (*pass)(struct consumer *consumer, struct message *message);
};

struct consumer {
    const struct consumer_calls *calls;
    struct list ready_link;
    bool was_served; /* since it was last woken from starving */
    bool is_exclusive;
    bool spares_queue;  /* its leaving deletes no auto-delete queue */
    bool is_on_standby; /* behind a single active consumer */
    enum hindrance hindrance;
    int64_t priority;
    uint64_t timeout_ms;       /* for its answers; 0 for that of the queue */
    struct queue *queue;       /* NULL once it has stopped; on a stream, its cursor's */
    struct audience *audience; /* while any consumer of the queue has a selector */
    struct list link;
    struct list starved_link;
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

/* The caller sets `calls`, `is_exclusive` and `priority`. Deliveries start when the broker next
 * runs. */
bool consumer_start(struct consumer *consumer, struct queue *queue,
                    const struct consume_options *options, struct error *error);
/* Requeues nothing. May delete an auto-delete queue. */
void consumer_stop(struct consumer *consumer);
/* Takes it off its queue, and no more. */
void consumer_detach(struct consumer *consumer);
/* Says that it may have room again. Harmless once it has stopped. */
void consumer_wake(struct consumer *consumer);

/* For a queue with a single active consumer, which has none. */
void consumers_activate_next(struct queue *queue);
/* Puts it in a list of ready ones, behind all of its priority. */
void consumer_line_up(struct consumer *consumer, struct list *ready);

void starved_init(struct starved *starved);
/* Returns false, for `has_room` to return. */
bool starved_add(struct starved *starved, struct consumer *consumer);
void starved_wake(struct starved *starved);
