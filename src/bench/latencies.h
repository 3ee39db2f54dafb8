/* Counts values in buckets that widen with the value, so that a percentile is within 1% at any
 * scale and adding costs a few instructions. All zeros has none. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

enum {
    LATENCIES_PRECISION_BITS = 7,
    LATENCIES_BUCKETS = (64 - LATENCIES_PRECISION_BITS + 1) << LATENCIES_PRECISION_BITS,
};

struct latencies {
    uint64_t count;
    uint64_t max;
    uint64_t buckets[LATENCIES_BUCKETS];
};

static inline void latencies_add(struct latencies *latencies, uint64_t value)
{
    int top_bit = 63 - __builtin_clzll(value | 1U << LATENCIES_PRECISION_BITS);
    size_t shift = (size_t)(top_bit - LATENCIES_PRECISION_BITS);
    latencies->buckets[(shift << LATENCIES_PRECISION_BITS) + (value >> shift)]++;
    latencies->count++;
    latencies->max = MAX(latencies->max, value);
}

/* A value that at least `percent` of those added don't exceed. Rounds up. 0 if there are none. */
uint64_t latencies_percentile(const struct latencies *latencies, double percent);
