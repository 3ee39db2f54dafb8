#include "bench/histogram.h"

static uint64_t highest_in_bucket(size_t bucket)
{
    size_t shift = MAX(bucket >> HISTOGRAM_PRECISION_BITS, 1) - 1;
    uint64_t lowest = (uint64_t)(bucket - (shift << HISTOGRAM_PRECISION_BITS)) << shift;
    return lowest + ((UINT64_C(1) << shift) - 1);
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    double wanted = (double)histogram->count * percent / 100;
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen > 0 && (double)seen >= wanted)
            return MIN(highest_in_bucket(bucket), histogram->max);
    }
    return histogram->max;
}
