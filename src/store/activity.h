/* What the store has done since it was opened, for operators. */
#pragma once

#include "base/histogram.h"
#include "store/store.h"

struct store_activity {
    struct histogram syncs; /* of the log */
    uint64_t written_bytes;
    uint64_t unwritten_bytes;
    uint64_t segment_count;
    uint64_t compaction_count;
    uint64_t reclaimed_bytes; /* by those */
    bool is_compacting;
};

struct store_activity store_activity(const struct store *store);
