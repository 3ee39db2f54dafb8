/* A copy of the leader's store, which is put together beside the node's own and then takes its
 * place. A newer manifest keeps what it shares with the last, so a long copy closes in on a store
 * that moves. All but the first two calls block. */
#pragma once

#include "store/excerpt.h"
#include "store/segment.h"

/* All zeros is none. */
struct copy {
    struct manifest manifest;
    struct segment_parts finished; /* whole, synced and checked; in order of number */
    size_t next;                   /* in the manifest */
    uint64_t offset;               /* in that one */
};

void copy_forget(struct copy *copy);
/* NULL if it lacks nothing. */
const struct segment_part *copy_next_part(const struct copy *copy);

/* Takes over `manifest`, and removes the files that this doesn't want. */
bool copy_aim(struct copy *copy, const struct layout *layout, struct manifest *manifest,
              struct slice checkpoint, struct error *error);
bool copy_append(struct copy *copy, const struct layout *layout, struct slice bytes,
                 struct error *error);
bool copy_discard(const struct layout *layout, struct error *error);

/* The two steps of installing it. Each can be repeated after a crash. */
bool copy_clear_way(const struct layout *layout, struct error *error);
bool copy_move_in(const struct layout *layout, struct error *error);
