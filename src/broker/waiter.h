/* Someone's wish to be called once, on the loop, when something has happened. */
#pragma once

#include "base/list.h"
#include "store/position.h"

struct waiter {
    void (*wake)(struct waiter *waiter);
    struct list link;
    log_position position; /* at the commit gate */
};

static inline void waiter_init(struct waiter *waiter, void (*wake)(struct waiter *waiter))
{
    waiter->wake = wake;
    list_init(&waiter->link);
}

static inline bool waiter_is_waiting(const struct waiter *waiter)
{
    return list_is_linked(&waiter->link);
}

/* Harmless if it isn't waiting. */
static inline void waiter_cancel(struct waiter *waiter)
{
    list_remove(&waiter->link);
}

static inline void waiter_join(struct waiter *waiter, struct list *waiters)
{
    waiter_cancel(waiter);
    list_append(waiters, &waiter->link);
}

/* Those who wait again meanwhile are left for the next call. */
static inline void waiters_wake(struct list *waiters)
{
    struct list due;
    list_move_all(&due, waiters);
    while (!list_is_empty(&due)) {
        struct waiter *waiter = LIST_POP(&due, struct waiter, link);
        waiter->wake(waiter);
    }
}
