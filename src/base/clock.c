#include "base/clock.h"

#include <time.h>

static uint64_t read_ms(clockid_t id)
{
    struct timespec time;
    clock_gettime(id, &time);
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

void clock_update(struct clock *clock)
{
    clock->now_ms = read_ms(CLOCK_MONOTONIC) + 1;
    clock->wall_ms = read_ms(CLOCK_REALTIME);
}
