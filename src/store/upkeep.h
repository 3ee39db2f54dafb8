/* The log's background work, and the surveys that decide on it: what to retire, what to compact,
 * and whether a checkpoint would help. The less space there is, the sooner each is done. */
#pragma once

#include "store/compaction.h"
#include "store/store.h"
#include "store/supply.h"

struct upkeep {
    struct workshop workshop;
    struct compaction_config compaction_config;
    uint64_t segment_count_limit;
    uint64_t quota_bytes;
    uint64_t kept_from; /* the first segment that another replica may want as it is */

    struct supply supply;
    struct checkpointing checkpointing;
    struct compaction compaction;

    struct chore retiring;
    uint64_t retiring_number;
    bool may_keep_retired;

    uint64_t survey_at_ms;
    uint64_t surveyed_checkpoints;
    uint64_t surveyed_compactions;
    uint64_t surveyed_bytes;
    uint64_t surveyed_closed_bytes;
    uint64_t census_at_ms;
    uint64_t interval_ends_ms;
    bool has_too_many_segments;
    bool is_over_quota;
    uint64_t over_quota_until_ms;
};

/* The caller sets `workshop` first. It makes the writer's first segment, and blocks. */
bool upkeep_start(struct upkeep *upkeep, const struct store_options *options,
                  const struct recovered *recovered, struct error *error);
void upkeep_free(struct upkeep *upkeep);

/* Starts the retiring and compacting that is due, and returns the time by which to call it again.
 */
uint64_t upkeep_reclaim(struct upkeep *upkeep);
/* What the log and the checkpoints have written. */
uint64_t upkeep_used_bytes(const struct upkeep *upkeep);
bool upkeep_is_busy(const struct upkeep *upkeep);

static inline bool upkeep_is_retiring(const struct upkeep *upkeep, const struct segment *segment)
{
    return upkeep->retiring.is_busy && upkeep->retiring_number == segment->number;
}
