/* The log's background work: making segments before they are needed, taking checkpoints, and
 * retiring the segments that no kept checkpoint needs. What fails is logged and tried again. */
#pragma once

#include "base/logger.h"
#include "store/checkpoint.h"
#include "store/recovery.h"
#include "store/writer.h"

/* One kind of work, of which one job runs at a time. */
struct chore {
    struct job job;
    struct upkeep *upkeep;
    bool is_busy;
    bool is_failing;
    uint64_t retry_at_ms;
    /* The job's. */
    uint64_t number;
    bool succeeded;
    struct error error;
};

struct upkeep {
    struct writer *writer;
    const struct layout *layout;
    struct executor *executor;
    const struct logger *logger;
    uint64_t segment_count_limit;
    uint64_t changes_per_checkpoint;
    uint64_t now_ms; /* the caller keeps it current */

    struct chore making;
    uint64_t making_salt;
    struct file made_file;
    uint64_t last_made_segment;
    bool has_too_many_segments;

    struct chore checkpointing;
    struct checkpoint pending; /* number 0 if there is none; it waits until the log is synced */
    struct buffer pending_bytes;
    uint64_t highest_checkpoint;
    uint64_t newest_checkpoint;
    uint64_t older_checkpoint;
    bool has_ended_run;
    /* As of the last checkpoint. */
    uint64_t checkpoint_segment;
    uint64_t checkpoint_closed_bytes;
    uint64_t checkpoint_size;
    uint64_t checkpoint_at_ms;
    uint64_t changes; /* to definitions, since then */

    struct chore retiring;
    uint64_t survey_at_ms;
    bool checkpoint_would_free_space;
};

/* The caller sets the fields down to `changes_per_checkpoint` first. */
void upkeep_start(struct upkeep *upkeep, const struct recovered *recovered);
void upkeep_free(struct upkeep *upkeep);

/* Starts what is due, and returns the time by which to call it again. */
uint64_t upkeep_run(struct upkeep *upkeep);
bool upkeep_wants_checkpoint(const struct upkeep *upkeep);
/* Nothing may be settling, and no checkpoint pending. */
void upkeep_take_checkpoint(struct upkeep *upkeep, bool ends_run);

static inline bool upkeep_is_checkpointing(const struct upkeep *upkeep)
{
    return upkeep->pending.number != 0;
}

static inline bool upkeep_is_busy(const struct upkeep *upkeep)
{
    return upkeep->making.is_busy || upkeep->checkpointing.is_busy || upkeep->retiring.is_busy;
}
