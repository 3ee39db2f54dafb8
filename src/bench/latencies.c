#include "bench/latencies.h"

static uint64_t highest_in_bucket(size_t bucket)
{
    size_t shift = MAX(bucket >> LATENCIES_PRECISION_BITS, 1) - 1;
    uint64_t lowest = (uint64_t)(bucket - (shift << LATENCIES_PRECISION_BITS)) << shift;
    return lowest + ((UINT64_C(1) << shift) - 1);
}

uint64_t latencies_percentile(const struct latencies *latencies, double percent)
{
    double wanted = (double)latencies->count * percent / 100;
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < LATENCIES_BUCKETS; bucket++) {
        seen += latencies->buckets[bucket];
        if (seen > 0 && (double)seen >= wanted)
            return MIN(highest_in_bucket(bucket), latencies->max);
    }
    return latencies->max;
}
