/* One kind of background work, of which one job runs at a time. What fails is logged, and tried
 * again after a rest. */
#pragma once

#include "base/job.h"
#include "base/logger.h"
#include "store/writer.h"

/* What all chores work with. */
struct workshop {
    struct writer *writer;
    struct catalog *catalog;
    const struct layout *layout;
    struct executor *executor;
    const struct logger *logger;
    uint64_t now_ms; /* the store keeps it current */
};

struct chore {
    struct job job;
    const struct workshop *workshop;
    bool is_busy;
    bool is_failing;
    uint64_t retry_at_ms;
    /* The job's. */
    bool succeeded;
    struct error error;
};

void chore_init(struct chore *chore, const struct workshop *workshop, void (*run)(struct job *job),
                void (*finish)(struct job *job));
bool chore_may_start(const struct chore *chore);
void chore_start(struct chore *chore);
/* Returns whether it succeeded. A run of failures is logged once, and giving way to a backup not
 * at all. */
bool chore_end(struct chore *chore, const char *consequence);
