/* Reading a store's files for another replica: the log that it missed, or a copy to start from. */
#pragma once

#include "store/store.h"
#include "store/tap.h"

enum {
    EXCERPT_BYTES = 2 * MIB /* at a time, unless one batch or the checkpoint is larger */
};

/* A segment, as far as a copy needs it. Compaction gives it another salt. */
struct segment_part {
    uint64_t number;
    uint64_t salt;
    uint64_t size;
};

DEFINE_DEQUE(segment_parts, struct segment_part);

/* What a store needs to go on from `position`. */
struct manifest {
    log_position position;
    uint64_t checkpoint;
    struct segment_parts segments;
};

struct excerpt;

struct excerpt_reader {
    /* With a failure, whose code is ENOENT for what has been reclaimed, there are no bytes. It is
     * never called from inside the calls below, and what it gets lasts only for the call. */
    void (*on_excerpt)(struct excerpt_reader *reader, const struct log_batch *excerpt,
                       const struct error *failure);
};

/* Whether the log may still go on from there as it was written. */
bool store_has_log_after(const struct store *store, log_position position);
/* Fills the empty `manifest`. Returns false while no checkpoint has an epoch in it. */
bool store_make_manifest(const struct store *store, struct manifest *manifest);

/* Each returns NULL if that has been reclaimed. The first reads whole batches of one segment, and
 * checks them; something after `position` must be synced. */
struct excerpt *store_read_log(struct store *store, log_position position,
                               struct excerpt_reader *reader);
struct excerpt *store_read_segment(struct store *store, const struct segment_part *part,
                                   uint64_t offset, struct excerpt_reader *reader);
struct excerpt *store_read_checkpoint(struct store *store, uint64_t number,
                                      struct excerpt_reader *reader);
void excerpt_cancel(struct excerpt *excerpt);
