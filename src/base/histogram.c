#include "base/histogram.h"

#include <time.h>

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

void histogram_merge(struct histogram *sum, const struct histogram *more)
{
    for (size_t i = 0; i <= HISTOGRAM_BOUND_COUNT; i++)
        sum->counts[i] += more->counts[i];
    sum->sum_ns += more->sum_ns;
}

uint64_t histogram_now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
