/* A message on its way into some queues. */
#pragma once

#include "base/list.h"
#include "store/store.h"

struct publication {
    bool is_routed;
    bool is_refused;       /* by a full queue; the others have it all the same */
    struct list *waiters;  /* if not NULL, the publisher joins them and pauses until it is woken */
    log_position position; /* must be committed before the publisher is told */
};

struct intake {
    struct message *message;
    struct publication *publication;
    uint64_t was_due_ms; /* of one that is being released */
    bool is_return;      /* the queue had it before, so it is neither refused nor a duplicate */
    uint8_t left_level;  /* of the delay that it comes from, if it is still delayed; otherwise 0 */
    bool may_be_repeat;  /* a crash may have undone this move after a consumer saw its result */
    bool waits_for_room; /* it was confirmed long ago, so a full queue delays it instead */
    bool is_moved;       /* so no publisher sets the pace */
    bool needs_group;    /* a queue will log something with it */
};
