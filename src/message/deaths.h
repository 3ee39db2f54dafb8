/* The x-death headers, which tell where and why a message was dead-lettered. */
#pragma once

#include "base/buffer.h"
#include "message/message.h"

enum death_reason {
    DEATH_REJECTED,
    DEATH_QUOTA,
};

struct death {
    struct slice queue;
    enum death_reason reason;
    uint64_t wall_ms;
    uint64_t max_entries; /* of the history, from which the oldest go */
};

/* Appends the properties that `message` has after `death`. */
void deaths_put_properties(struct buffer *out, const struct message *message,
                           const struct death *death);
/* Whether it has died in that queue before, and no consumer has rejected it since. */
bool deaths_would_cycle(const struct message *message, struct slice queue);
