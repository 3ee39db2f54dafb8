/* The store's executors, moved by hand. A job's run and its finish are separate steps. */
#pragma once

#include <stdbool.h>

#include "base/job.h"

enum thread_role {
    THREAD_WRITING,
    THREAD_READING,
    THREAD_UPKEEP,
    THREAD_COUNT,
};

struct thread {
    struct executor executor;
    struct list waiting;
    struct list done; /* run, but not finished */
    bool is_running;
};

void thread_init(struct thread *thread);
/* These two take the oldest job, and return false if there is none for them. */
bool thread_run(struct thread *thread);
bool thread_finish(struct thread *thread);
bool thread_is_idle(const struct thread *thread);
