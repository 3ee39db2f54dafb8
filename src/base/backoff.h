/* The wait before another try: it doubles with each failure, up to a bound. All zeros is fresh. */
#pragma once

#include "base/memory.h"
#include "base/random.h"

enum {
    BACKOFF_FIRST_MS = 100,
    BACKOFF_MAX_MS = 10000,
};

struct backoff {
    uint64_t wait_ms;
};

/* A little is taken off at random, so that those who failed together don't come back together. */
static inline uint64_t backoff_next_ms(struct backoff *backoff)
{
    backoff->wait_ms = MIN(MAX(backoff->wait_ms * 2, BACKOFF_FIRST_MS), BACKOFF_MAX_MS);
    return backoff->wait_ms - random_u64() % (backoff->wait_ms / 4);
}

static inline void backoff_reset(struct backoff *backoff)
{
    backoff->wait_ms = 0;
}
