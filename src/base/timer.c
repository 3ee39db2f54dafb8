#include "base/timer.h"

static struct timer *timer_in(const struct timers *timers, size_t slot)
{
    return *timers_at(timers, slot - 1);
}

static void put(struct timers *timers, size_t slot, struct timer *timer)
{
    *timers_at(timers, slot - 1) = timer;
    timer->slot = slot;
}

/* Finds the place for `timer`, up or down from the free `slot`. */
static void settle(struct timers *timers, size_t slot, struct timer *timer)
{
    for (; slot > 1 && timer_in(timers, slot / 2)->at_ms > timer->at_ms; slot /= 2)
        put(timers, slot, timer_in(timers, slot / 2));
    for (size_t child = 2 * slot; child <= timers_count(timers); slot = child, child *= 2) {
        if (child < timers_count(timers) &&
            timer_in(timers, child + 1)->at_ms < timer_in(timers, child)->at_ms)
            child++;
        if (timer->at_ms <= timer_in(timers, child)->at_ms)
            break;
        put(timers, slot, timer_in(timers, child));
    }
    put(timers, slot, timer);
}

void timer_start(struct timers *timers, struct timer *timer, uint64_t at_ms)
{
    if (!timer_is_running(timer)) {
        timers_push(timers, timer);
        timer->slot = timers_count(timers);
    }
    timer->at_ms = at_ms;
    settle(timers, timer->slot, timer);
}

void timer_stop(struct timers *timers, struct timer *timer)
{
    if (!timer_is_running(timer))
        return;
    struct timer *last = timers_pop_last(timers);
    if (last != timer)
        settle(timers, timer->slot, last);
    timer->slot = 0;
}

uint64_t timers_deadline_ms(const struct timers *timers)
{
    return timers_count(timers) > 0 ? timer_in(timers, 1)->at_ms : UINT64_MAX;
}

void timers_run(struct timers *timers, uint64_t now_ms)
{
    while (timers_deadline_ms(timers) <= now_ms) {
        struct timer *timer = timer_in(timers, 1);
        timer_stop(timers, timer);
        timer->fire(timer);
    }
}
