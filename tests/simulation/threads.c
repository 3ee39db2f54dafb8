#include "threads.h"

static void submit(struct executor *executor, struct job *job)
{
    list_append(&CONTAINER_OF(executor, struct thread, executor)->waiting, &job->link);
}

void thread_init(struct thread *thread)
{
    *thread = (struct thread){.executor.submit = submit};
    list_init(&thread->waiting);
    list_init(&thread->done);
}

bool thread_run(struct thread *thread)
{
    if (thread->is_running || list_is_empty(&thread->waiting))
        return false;
    struct job *job = LIST_POP(&thread->waiting, struct job, link);
    thread->is_running = true;
    job->run(job);
    thread->is_running = false;
    list_append(&thread->done, &job->link);
    return true;
}

bool thread_finish(struct thread *thread)
{
    if (list_is_empty(&thread->done))
        return false;
    struct job *job = LIST_POP(&thread->done, struct job, link);
    job->finish(job);
    return true;
}

bool thread_is_idle(const struct thread *thread)
{
    return list_is_empty(&thread->waiting) && list_is_empty(&thread->done);
}
