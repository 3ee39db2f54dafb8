#include "store/chore.h"

#include <errno.h>

enum {
    RETRY_MS = 1000
};

void chore_init(struct chore *chore, const struct workshop *workshop, void (*run)(struct job *job),
                void (*finish)(struct job *job))
{
    *chore = (struct chore){.job = {.run = run, .finish = finish}, .workshop = workshop};
}

bool chore_may_start(const struct chore *chore)
{
    return !chore->is_busy && chore->workshop->now_ms >= chore->retry_at_ms;
}

void chore_start(struct chore *chore)
{
    chore->is_busy = true;
    chore->workshop->executor->submit(chore->workshop->executor, &chore->job);
}

bool chore_end(struct chore *chore, const char *consequence)
{
    bool has_failed = !chore->succeeded && chore->error.code != EWOULDBLOCK;
    if (has_failed && !chore->is_failing)
        log_error(chore->workshop->logger, "%s; %s", chore->error.message, consequence);
    chore->is_busy = false;
    chore->is_failing = has_failed;
    chore->retry_at_ms = chore->succeeded ? 0 : chore->workshop->now_ms + RETRY_MS;
    return chore->succeeded;
}
