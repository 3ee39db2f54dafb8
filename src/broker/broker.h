/* What all virtual hosts share: the store, the clock, the commit gate, the memory budget and the
 * alarms.
 * Nothing in this folder does I/O or knows a protocol, and all of it belongs to the loop thread. */
#pragma once

#include "base/clock.h"
#include "base/map.h"
#include "base/timer.h"
#include "broker/budget.h"
#include "broker/dating.h"
#include "broker/flow.h"
#include "broker/registry.h"
#include "broker/roster.h"
#include "broker/routing.h"
#include "broker/terms.h"
#include "broker/traffic.h"
#include "broker/waiter.h"
#include "store/store.h"

enum {
    NODE_NAME_MAX_BYTES = 80
};

struct broker {
    struct store *store;
    const struct logger *logger;
    const struct clock *clock;
    struct map vhosts;
    struct registry registry;
    struct roster roster;
    size_t definition_count;           /* queues, exchanges, bindings and groups */
    size_t argument_bytes;             /* of those */
    log_position definitions_position; /* covers every change to them so far */

    uint64_t started_ms; /* on the wall clock */
    uint64_t last_serial;
    struct arrival_counts arrivals;
    struct traffic traffic;
    struct budget budget;
    struct flow flow;
    struct routing routing;
    uint64_t x_death_max_entries;

    struct list commit_waiters; /* by position */
    struct list relief_waiters; /* publishers that got ahead of the disk */
    struct list scheduled_queues;
    struct dater dater;
    struct timers timers;
    struct stream_limits stream_defaults; /* for streams whose arguments don't say */
    struct list unsaved_cursors;
    struct timer saving_timer;
    bool is_stopping;
    char node_name[NODE_NAME_MAX_BYTES]; /* stoatmq@HOST */
};

/* Builds what `store` defines. The store must outlive the broker. */
struct broker *broker_new(struct store *store, const struct logger *logger,
                          const struct clock *clock, struct error *error);
/* From here on, clients that leave take no auto-delete queue with them. */
void broker_begin_stop(struct broker *broker);
/* Every client must be gone. The store is then ready for store_stop. */
void broker_free(struct broker *broker);

/* Wakes the waiters that are due, and feeds the consumers that have become ready. */
void broker_run(struct broker *broker);
/* When broker_run next has something to do: 0 for now, UINT64_MAX for never. */
uint64_t broker_deadline_ms(const struct broker *broker);

/* The commit gate. Whatever tells a client that something is safe passes through here. */
static inline bool broker_has_committed(const struct broker *broker, log_position position)
{
    return position <= store_committed(broker->store);
}

void broker_await_commit(struct broker *broker, struct waiter *waiter, log_position position);
/* The position that covers every change so far, acknowledgements included. */
log_position broker_commit_all(struct broker *broker);
