/* Timers for code that does no I/O: a heap that its owner runs with the time. */
#pragma once

#include <stdbool.h>

#include "base/deque.h"

/* With only `fire` set, it is a timer that isn't running. */
struct timer {
    void (*fire)(struct timer *timer);
    uint64_t at_ms;
    size_t slot; /* its index in the heap, plus 1 */
};

DEFINE_DEQUE(timers, struct timer *);

static inline bool timer_is_running(const struct timer *timer)
{
    return timer->slot > 0;
}

/* Moves it, if it is running already. */
void timer_start(struct timers *timers, struct timer *timer, uint64_t at_ms);
/* Harmless if it isn't running. */
void timer_stop(struct timers *timers, struct timer *timer);

/* UINT64_MAX if none is running. */
uint64_t timers_deadline_ms(const struct timers *timers);
void timers_run(struct timers *timers, uint64_t now_ms);
