#include "base/histogram.h"

static const uint32_t bounds_us[HISTOGRAM_BOUND_COUNT] = {
    10,    50,    100,   250,    500,    1000,   2500,    5000,
    10000, 25000, 50000, 100000, 250000, 500000, 1000000, 5000000,
};

uint64_t histogram_bound_ns(size_t index)
{
    return (uint64_t)bounds_us[index] * 1000;
}

void histogram_add(struct histogram *histogram, uint64_t duration_ns)
{
    size_t index = 0;
    while (index < HISTOGRAM_BOUND_COUNT && duration_ns > histogram_bound_ns(index))
        index++;
    histogram->counts[index]++;
    histogram->sum_ns += duration_ns;
}
