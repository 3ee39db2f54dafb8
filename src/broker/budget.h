/* The one memory budget for the messages that queues and consumers hold. As it fills, those who
 * gain least from memory are the first to make do with the disk. */
#pragma once

#include "base/list.h"
#include "message/message.h"

enum {
    /* Below this, anyone may keep a message. */
    BUDGET_IDLE_BYTES = 12 * MIB,
    /* Below this, queues with consumers may. */
    BUDGET_ACTIVE_BYTES = 24 * MIB,
    /* Below this, each of those still gets a small window, so that a busy queue can't push all the
     * others to the disk. */
    BUDGET_LIMIT_BYTES = 96 * MIB,
    SMALL_WINDOW_BYTES = 64 * KIB,
    /* Or up to this, counting the unacknowledged, of what can never go to the disk later. */
    SMALL_UNSTORED_BYTES = 2 * MIB,
    /* What a place in a window or among the unacknowledged costs. */
    HOLD_OVERHEAD_BYTES = 32,
#ifdef __SANITIZE_ADDRESS__
    SPARES_LIMIT_BYTES = 0, /* reuse would hide a use after free */
#else
    SPARES_LIMIT_BYTES = MIB,
#endif
};

struct budget {
    size_t held_bytes;
    /* Lanes take turns at reading what there is no room for, and only for a consumer that waits. */
    const struct lane *overdrawing;
    struct list turn_waiters;
    struct spares spares; /* of messages, for the next that are published */
};

/* A reference that counts. However many hold a message, its bytes count once. */
static inline struct message *budget_hold(struct budget *budget, struct message *message)
{
    budget->held_bytes += HOLD_OVERHEAD_BYTES;
    if (message->holders++ == 0)
        budget->held_bytes += message_memory_bytes(message);
    return message_ref(message);
}

static inline void budget_release(struct budget *budget, struct message *message)
{
    budget->held_bytes -= HOLD_OVERHEAD_BYTES;
    if (--message->holders == 0)
        budget->held_bytes -= message_memory_bytes(message);
    message_unref_to(&budget->spares, message);
}
