#include "server/worker.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/thread.h"

enum {
    YIELDING_NICENESS = 5
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    if (worker->yields)
        setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + YIELDING_NICENESS);
    pthread_mutex_lock(&worker->mutex);
    while (!worker->must_stop) {
        if (list_is_empty(&worker->waiting)) {
            pthread_cond_wait(&worker->has_work, &worker->mutex);
            continue;
        }
        struct job *job = LIST_POP(&worker->waiting, struct job, link);
        pthread_mutex_unlock(&worker->mutex);
        job->run(job);

        pthread_mutex_lock(&worker->mutex);
        list_append(&worker->finished, &job->link);
        pthread_mutex_unlock(&worker->mutex);
        uv_async_send(&worker->has_finished);
        pthread_mutex_lock(&worker->mutex);
    }
    pthread_mutex_unlock(&worker->mutex);
    return NULL;
}

static void submit(struct executor *executor, struct job *job)
{
    struct worker *worker = CONTAINER_OF(executor, struct worker, executor);
    pthread_mutex_lock(&worker->mutex);
    list_append(&worker->waiting, &job->link);
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->has_work);
}

static void on_finished(uv_async_t *async)
{
    struct worker *worker = CONTAINER_OF(async, struct worker, has_finished);
    struct list finished;
    pthread_mutex_lock(&worker->mutex);
    list_move_all(&finished, &worker->finished);
    pthread_mutex_unlock(&worker->mutex);
    while (!list_is_empty(&finished)) {
        struct job *job = LIST_POP(&finished, struct job, link);
        job->finish(job);
    }
}

bool worker_start(struct worker *worker, uv_loop_t *loop, const char *name, bool yields,
                  struct error *error)
{
    *worker = (struct worker){
        .executor = {submit},
        .yields = yields,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
    };
    list_init(&worker->waiting);
    list_init(&worker->finished);
    if (!thread_start(&worker->thread, name, work, worker, error))
        return false;
    uv_async_init(loop, &worker->has_finished, on_finished);
    return true;
}

void worker_stop(struct worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->must_stop = true;
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->has_work);
    pthread_join(worker->thread, NULL);
    uv_close((uv_handle_t *)&worker->has_finished, NULL);
}
