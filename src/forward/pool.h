/* The messages that a route has taken from its queue, on their way to the remote broker.
 *
 * Each is a shipment, which waits on the track of its destination. A track belongs to one line, a
 * connection that reopens itself, so that its shipments keep their order. A shipment ends only with
 * its receipt, or by being parked: after any failure it is back on its track, in its old place. */
#pragma once

#include "base/trouble.h"
#include "broker/broker.h"
#include "broker/delivery.h"
#include "forward/plan.h"

struct pool;

struct pool_calls {
    /* It may have room again. */
    void (*on_room)(struct pool *pool);
    /* Ends a delivery that was refused too often. Returns false if it can't yet. */
    bool (*park)(struct pool *pool, struct delivery *delivery, const char *words);
};

/* Set the fields above the gap, and leave the rest zero. */
struct pool {
    const struct pool_calls *calls;
    struct broker *broker;
    struct network *network;
    const struct route_plan *plan;
    struct trouble *trouble;

    struct list lines;
    size_t line_count;
    size_t open_count;
    struct map tracks;     /* by destination */
    struct list shipments; /* the oldest first */
    size_t shipment_count;
    size_t shipment_bytes;
    size_t suspect_count;
    uint64_t last_serial;
    uint64_t forwarded_count;
    struct waiter commit;
    bool is_stopping;
    struct buffer destination; /* scratch */
};

void pool_start(struct pool *pool);
/* Sends no more, and closes each line once it has its receipts. */
void pool_stop(struct pool *pool);
/* Requeues what is left. */
void pool_free(struct pool *pool);

/* It always has room for one, by which the age of a backlog is known during an outage. */
bool pool_has_room(const struct pool *pool);
void pool_add(struct pool *pool, const struct delivery *delivery);

size_t pool_in_flight_count(const struct pool *pool);
/* When the oldest shipment entered this broker, or 0 if there is none. */
uint64_t pool_oldest_ms(const struct pool *pool);
/* How long ago that was, or 0. */
uint64_t pool_oldest_age_ms(const struct pool *pool);
