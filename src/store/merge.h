/* The work of one compaction: copying what is live in some neighbouring segments into one file.
 * The loop sets it up with copies of what it needs. From then on it blocks, and belongs to the
 * upkeep thread while a job runs. */
#pragma once

#include "store/merge_output.h"

struct merge_source {
    uint64_t number;
    uint64_t salt;
    struct stretches stretches;
    struct map lanes; /* what is live in it */
    uint64_t unfound_count;
};

DEFINE_DEQUE(merge_sources, struct merge_source);
DEFINE_DEQUE_SEARCH(merge_sources, number);

struct merge {
    const struct layout *layout;
    uint64_t checkpoint; /* whose word says what is live in durable lanes; 0 once that is read */
    uint64_t step_messages;
    uint64_t limit_bytes; /* with more output than this, it doesn't pay */
    struct merge_sources sources;
    struct merge_output output;

    /* How far it is in the first of `sources`. */
    struct file file;
    struct spans spans; /* of the stretch at hand, by offset */
    uint32_t scanned_end;
    uint32_t damage_offset;
    struct buffer bytes;
    struct buffer places;

    enum {
        MERGE_UNDER_WAY,
        MERGE_WRITTEN,
        MERGE_HOPELESS,
    } outcome;
    uint64_t damaged_source; /* after a failure, its number if it is to blame */
};

/* Sources are added in order. Then `merge_want` adds volatile lanes' numbers. */
struct merge *merge_new(const struct layout *layout, uint64_t first, uint64_t last,
                        uint64_t limit_bytes, uint64_t reserve_kept_bytes);
void merge_add_source(struct merge *merge, const struct segment *segment);
/* An extent_visitor. It passes over other segments. */
void merge_want(void *context, uint64_t id, const struct range_set *live, uint64_t segment,
                struct range extent);
void merge_free(struct merge *merge);

/* Does a bounded part of the work. Unless it is still under way or written, its file is gone. */
bool merge_step(struct merge *merge, struct error *error);
