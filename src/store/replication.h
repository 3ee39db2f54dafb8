/* The store as one of several copies of a log. Opened with `is_replica`, it follows: it makes no
 * batches, takes those of another, and has them at the same positions. Salts, checkpoints and
 * compaction remain its own. From store_lead on, it is the one that makes them. */
#pragma once

#include "store/epoch.h"
#include "store/format.h"
#include "store/store.h"
#include "store/tap.h"

struct store_id store_id(const struct store *store);
const struct epochs *store_epochs(const struct store *store);
/* Of the last whole batch, which may not be written yet. */
log_position store_end(const struct store *store);
log_position store_synced(const struct store *store);
/* The position of its newest checkpoint, before which the log can't be cut. */
log_position store_checkpointed(const struct store *store);
/* About how much log follows `position`. */
uint64_t store_bytes_after(const struct store *store, log_position position);

struct replication {
    log_position committed; /* never less than before */
    bool is_thin;           /* commits are on fewer nodes than a message needs */
    bool is_behind;         /* so that the store counts as congested */
};

void store_set_replication(struct store *store, struct replication replication);
/* Keeps the log from `position` on as it was written, unless space is short. UINT64_MAX for none.
 */
void store_keep_from(struct store *store, log_position position);

/* Applies the batch that comes after store_end, and has it synced. A failure halts the store. */
bool store_follow(struct store *store, const struct log_batch *batch, struct error *error);
/* Begins an epoch, and returns the position at which that is committed. `tap` gets each batch. */
log_position store_lead(struct store *store, uint64_t number, struct log_tap *tap);

/* Instead of store_stop, since a last checkpoint would need a commit. It starts no more jobs, and
 * what is not written yet is lost, as in a crash. */
void store_halt(struct store *store);
bool store_is_halted(const struct store *store);
/* Whether no job is in flight, so that it can be freed. */
bool store_is_idle(const struct store *store);
