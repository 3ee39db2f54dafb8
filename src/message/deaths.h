/* The x-death headers, which tell where and why a message was dead-lettered. */
#pragma once

#include "base/buffer.h"
#include "message/message.h"

/* Has the remote broker's words, in a message that a route has parked. */
#define ROUTE_ERROR_HEADER "x-route-error"

/* The numbers are stored. */
enum death_reason {
    DEATH_REJECTED,
    DEATH_QUOTA,
    DEATH_EXPIRED,
    DEATH_MAXLEN,
    DEATH_DELIVERY_LIMIT,
    DEATH_REASON_COUNT,
};

struct death {
    struct slice queue;
    enum death_reason reason;
    uint64_t wall_ms;
    uint64_t max_entries; /* that consumers are shown; more may be kept, to find cycles by */
};

/* Appends the properties that `message` has after `death`. */
void deaths_put_properties(struct buffer *out, const struct message *message,
                           const struct death *death);
/* Whether it has died in that queue before, and no consumer has rejected it since. */
bool deaths_would_cycle(const struct message *message, struct slice queue);

/* If its history is longer than that, appends a table entry with the latest part. */
void deaths_put_shortened(struct buffer *headers, const struct message *message,
                          uint64_t max_entries);

/* Where a message died last, and how it had come there. */
struct origin {
    struct slice queue;
    struct slice exchange;
    struct slice routing_key;
    bool had_copies; /* by CC */
};

/* Reads x-death whoever wrote it: `message->has_died` tells. False if that names no queue. */
bool deaths_find_origin(const struct message *message, struct origin *origin);
/* The message as it came there, but with its history, and without the expiration that it lost. */
struct message *deaths_revive(const struct message *message, const struct origin *origin);
