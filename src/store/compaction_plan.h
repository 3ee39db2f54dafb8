/* Choosing what to compact, from estimates that need no I/O. */
#pragma once

#include "config/config.h"
#include "store/catalog.h"

struct compaction_terms {
    const struct compaction_config *config;
    uint64_t segment_size_bytes;
    uint64_t first_kept; /* segments from this one on are left as they are */
    bool needs_space;    /* so any real gain will do */
    bool needs_fewer;    /* likewise, and fewer files are a gain too */
    uint64_t output_max_bytes;
};

/* All the segments from `first` to `last`. */
struct compaction_plan {
    uint64_t first;
    uint64_t last;
    uint64_t limit_bytes; /* with more output than this, it doesn't pay after all */
};

/* Estimates what is live in each segment. The pace at which they drain is judged from one census
 * that `ends_interval` to the next. */
void census_take(const struct catalog *catalog, bool ends_interval);
/* By the last census. */
uint64_t segment_live_bytes(const struct segment *segment);

bool compaction_plan(const struct catalog *catalog, const struct compaction_terms *terms,
                     struct compaction_plan *plan);
