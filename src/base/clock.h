/* The time, as the loop last read it. Code that does no I/O is given one of these to look at. */
#pragma once

#include <stdint.h>

struct clock {
    uint64_t now_ms;  /* monotonic, and never 0 */
    uint64_t wall_ms; /* since the Unix epoch */
};

void clock_update(struct clock *clock);
/* Reads the monotonic clock, for measuring what takes less than a millisecond. */
uint64_t clock_now_ns(void);
