#include "base/clock.h"

#include <time.h>

enum {
    NS_PER_MS = 1000000
};

static uint64_t read_ns(clockid_t id)
{
    struct timespec time;
    clock_gettime(id, &time);
    return (uint64_t)time.tv_sec * 1000 * NS_PER_MS + (uint64_t)time.tv_nsec;
}

uint64_t clock_now_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

void clock_update(struct clock *clock)
{
    clock->now_ms = read_ns(CLOCK_MONOTONIC) / NS_PER_MS + 1;
    clock->wall_ms = read_ns(CLOCK_REALTIME) / NS_PER_MS;
}
