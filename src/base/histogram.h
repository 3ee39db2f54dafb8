/* How long something took, counted in buckets. All zeros is an empty histogram. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    HISTOGRAM_BOUND_COUNT = 16
};

struct histogram {
    uint64_t counts[HISTOGRAM_BOUND_COUNT + 1]; /* the last is for what passes every bound */
    uint64_t sum_ns;
};

/* The longest duration that counts in that bucket. */
uint64_t histogram_bound_ns(size_t index);
void histogram_add(struct histogram *histogram, uint64_t duration_ns);
