/* The queue that has priorities, keys, delays and counts of returns. Some of its messages can't be
 * delivered for a long time, so the audit reads it from the store. */
#pragma once

#include "world.h"

enum {
    RULED_PRIORITY_MAX = 2,
    RULED_DELAY_MAX_MS = 900 * 1000, /* enough for three levels of buckets */
    RULED_RETRY_MS = 300,            /* while the policy is set */
};

/* Marks the messages and keys that the broker has. Returns how many it could not read. */
uint64_t ruled_audit(struct world *world, struct model_queue *queue);
/* Sets the wall clock so far ahead that nothing is delayed any more. */
void ruled_make_all_due(struct world *world);
/* Fails the run unless a new subscriber then gets all of them. */
void ruled_check_release(struct world *world);
