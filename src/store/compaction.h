/* The loop's side of compaction: it takes a plan through these stages.
 *
 *   awaiting     until the older checkpoint knows all that the plan counts as dead
 *   merging      in steps, on the upkeep thread
 *   installing   once nobody reads the sources: one rename, over the last of them
 *
 * The other sources are then retired like any dead segment. */
#pragma once

#include "store/checkpointing.h"
#include "store/compaction_plan.h"
#include "store/merge.h"

struct compaction {
    struct chore chore;
    const struct checkpointing *checkpointing;
    enum {
        COMPACTION_IDLE,
        COMPACTION_AWAITING,
        COMPACTION_MERGING,
        COMPACTION_INSTALLING,
    } stage;
    struct compaction_plan plan;
    uint64_t awaited_checkpoint;
    uint64_t step_messages;
    uint64_t reserve_kept_bytes;
    struct merge *merge;
    uint64_t installed_count;
    uint64_t reclaimed_bytes;
    bool is_in_doubt; /* the job's: nobody knows whether the rename will last */
};

void compaction_init(struct compaction *compaction, const struct workshop *workshop,
                     const struct checkpointing *checkpointing, uint64_t step_messages,
                     uint64_t reserve_kept_bytes);
void compaction_free(struct compaction *compaction);

/* It must be idle. */
void compaction_begin(struct compaction *compaction, const struct compaction_plan *plan);
/* Starts the next job, if it can. */
void compaction_run(struct compaction *compaction);
bool compaction_awaits_checkpoint(const struct compaction *compaction);

/* Once it isn't NULL, no checkpoint can say where those messages are. */
static inline const struct error *compaction_failure(const struct compaction *compaction)
{
    return !compaction->chore.is_busy && compaction->is_in_doubt ? &compaction->chore.error : NULL;
}
