/* A node's data directory, which it keeps locked: its membership, its store, and any copy that is
 * to replace that. Whatever waits for the disk is a step on a thread, one at a time. */
#pragma once

#include "cluster/copy.h"
#include "store/locks.h"
#include "store/member.h"
#include "store/replication.h"

struct home {
    struct store_options options;
    struct executor *executor;
    struct layout layout;
    struct store_locks locks;
    bool has_data;        /* a store, sound or not; `layout` has its id as of the start */
    bool is_copy;         /* of a member's directory; likewise */
    struct member member; /* without a file, only its incarnation counts */
    bool has_counted_run; /* this process's, in `member` */
    struct store *store;  /* NULL while it is closed, and unless the member is sound */
    bool has_failed;      /* for good; `error` says why */
    bool has_copy_failed; /* the caller clears it */

    /* The step's. */
    bool (*step)(struct home *home);
    bool closes_store;
    bool is_running;
    struct job job;
    struct member next_member;
    struct store *next_store;
    log_position cut;
    struct copy copy;
    struct manifest manifest;
    struct buffer bytes;
    bool succeeded;
    struct error error;
};

/* Locks the directory, finishes an installation that was interrupted, and reads what it is. Needs
 * home_close even if it fails. Blocks. */
bool home_lock(struct home *home, const struct store_options *options, struct error *error);
/* Does that, for a node that runs. Its store stays closed until home_reopen. */
bool home_open(struct home *home, const struct store_options *options, struct executor *executor,
               struct error *error);
/* It must not be busy, and its store must be idle. */
void home_close(struct home *home);

/* Starts a step that has waited for the store to be idle. */
void home_run(struct home *home);

static inline bool home_is_busy(const struct home *home)
{
    return home->step != NULL;
}

/* Whether `member` is about to be replaced. */
bool home_is_changing(const struct home *home);

/* For all of these, it must not be busy. Nothing else may be using a store that is closed. */

/* Closes the store, unless `member` is sound. */
void home_save(struct home *home, const struct member *member);
/* Cuts the log at `end`, or with UINT64_MAX nowhere, and builds the store anew from what is left.
 */
void home_reopen(struct home *home, log_position end);
/* Removes the store, to make room for a copy. The directory is then that `member`, and stale. */
void home_clear(struct home *home, const struct member *member);
/* As copy_aim and copy_append. After a failure, the copy needs a new manifest. */
void home_aim_copy(struct home *home, struct manifest *manifest, struct slice checkpoint);
void home_extend_copy(struct home *home, struct slice bytes);
/* Replaces the store with the copy, which makes the directory that `member`. */
void home_install_copy(struct home *home, const struct member *member);
