/* Work that must not run on the loop thread. The server runs jobs on threads; tests run them by
 * hand, in whatever order they want to examine. */
#pragma once

#include "base/list.h"

struct job {
    /* Off the loop. May touch only what the job owns. */
    void (*run)(struct job *job);
    /* Back on the loop, and never from inside `submit`. */
    void (*finish)(struct job *job);
    struct list link; /* the executor's */
};

/* Runs its jobs one at a time, in the order of submission. */
struct executor {
    void (*submit)(struct executor *executor, struct job *job);
};
