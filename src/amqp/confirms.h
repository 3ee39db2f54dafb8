/* Publisher confirms. They go out in order, each after its message is committed, and as many as
 * are ready share one basic.ack. */
#pragma once

#include "base/deque.h"
#include "broker/waiter.h"

struct channel;

/* The tags up to `last_tag` wait for `position`. Neither descends. */
struct confirm_run {
    uint64_t last_tag;
    log_position position;
    bool is_refused;
};

DEFINE_DEQUE(confirm_runs, struct confirm_run);

struct confirms {
    bool is_on;
    uint64_t last_tag;
    uint64_t ready_tag;
    uint64_t sent_tag;
    struct confirm_runs waiting;
    struct waiter waiter;
    struct list link; /* in the connection, while some are ready and not sent */
};

void confirms_init(struct confirms *confirms);
void confirms_free(struct confirms *confirms);
/* For each message, once they are on. */
void confirms_add(struct channel *channel, log_position position);
/* Likewise, for one that gets a basic.nack. */
void confirms_refuse(struct channel *channel);
/* Sends those that are ready. */
void confirms_send(struct channel *channel);
