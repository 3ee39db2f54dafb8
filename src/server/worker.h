/* An executor with a thread of its own. Jobs finish on the loop. */
#pragma once

#include <pthread.h>
#include <uv.h>

#include "base/error.h"
#include "base/job.h"

struct worker {
    struct executor executor;
    pthread_t thread;
    bool yields;
    uv_async_t has_finished;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t has_work;
    struct list waiting;
    struct list finished;
    bool must_stop;
};

/* `name` shows in `top` and `perf`. One that `yields` gets less of a busy processor. */
bool worker_start(struct worker *worker, uv_loop_t *loop, const char *name, bool yields,
                  struct error *error);
/* It must have no jobs. The loop must run once more before `worker` is freed. */
void worker_stop(struct worker *worker);
