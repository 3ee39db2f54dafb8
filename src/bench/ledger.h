/* The books of a run: what was sent, confirmed and received, whether that adds up, and so what
 * may be sent next. No I/O. */
#pragma once

#include <stddef.h>

#include "bench/arrivals.h"
#include "bench/driver.h"

/* One publisher's. */
struct ledger_account {
    uint64_t quota; /* how many it is to send */
    uint64_t sent;
    uint64_t deliveries;
    uint64_t confirmed;
    struct range_set confirmed_sequences;
};

struct ledger_totals {
    uint64_t sent;
    uint64_t confirmed;
    uint64_t deliveries;
};

struct ledger {
    const struct bench_options *options;
    struct ledger_account *accounts;
    /* Both have a row for each copy of a message, and in that an item for each publisher. */
    uint64_t *due; /* the lowest number that may come next, for each of a queue's consumers */
    struct arrivals *arrivals; /* NULL unless consumers share the queues */
    struct ledger_totals totals;
};

/* For a drain, it starts with everything sent. */
void ledger_init(struct ledger *ledger, const struct bench_options *options);
void ledger_free(struct ledger *ledger);

/* How many more messages the quota and the limits on messages in flight allow now. */
uint64_t ledger_room(const struct ledger *ledger, size_t publisher);
void ledger_send(struct ledger *ledger, size_t publisher, uint64_t count);
/* Allows no more to be sent. */
void ledger_close_quotas(struct ledger *ledger);

bool ledger_confirm(struct ledger *ledger, size_t publisher, struct range sequences,
                    struct error *error);
/* Fails unless it is the very message that is due; or, where consumers share a queue, a later one
 * that none of them has had. A drain doesn't count those past its quota. */
bool ledger_deliver(struct ledger *ledger, size_t consumer, const struct bench_event *delivery,
                    struct error *error);

uint64_t ledger_awaited_deliveries(const struct ledger *ledger);
uint64_t ledger_awaited_confirms(const struct ledger *ledger);
/* What counts between two moments: the deliveries, but no more than were also confirmed.
 * For a fill, the confirms. */
uint64_t ledger_score(const struct ledger *ledger, struct ledger_totals from,
                      struct ledger_totals to);
