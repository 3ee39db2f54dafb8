/* Counts values in buckets that widen with the value, so that a percentile is within 1% at any
 * scale and adding costs a few instructions. All zeros is an empty histogram. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

enum {
    HISTOGRAM_PRECISION_BITS = 7,
    HISTOGRAM_BUCKETS = (64 - HISTOGRAM_PRECISION_BITS + 1) << HISTOGRAM_PRECISION_BITS,
};

struct histogram {
    uint64_t count;
    uint64_t max;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
    int top_bit = 63 - __builtin_clzll(value | 1U << HISTOGRAM_PRECISION_BITS);
    size_t shift = (size_t)(top_bit - HISTOGRAM_PRECISION_BITS);
    histogram->buckets[(shift << HISTOGRAM_PRECISION_BITS) + (value >> shift)]++;
    histogram->count++;
    histogram->max = MAX(histogram->max, value);
}

/* A value that at least `percent` of those added don't exceed. Rounds up. 0 if there are none. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);
