/* When checkpoints are taken, and which two are kept. */
#pragma once

#include "store/checkpoint.h"
#include "store/chore.h"
#include "store/recovery.h"

enum {
    /* Large checkpoints come no oftener than this, or they would take a real share of the disk. */
    LOG_BYTES_PER_CHECKPOINT_BYTE = 16
};

enum checkpoint_wish {
    CHECKPOINT_UNWISHED,
    CHECKPOINT_SOON, /* it would let space be reclaimed */
    CHECKPOINT_NOW,  /* and that is short */
};

struct checkpointing {
    struct chore chore;
    uint64_t changes_limit;
    bool limit_grows; /* with the count of definitions */
    uint64_t changes; /* to definitions, since the last */
    enum checkpoint_wish wish;

    struct checkpoint pending; /* number 0 if there is none; it waits for the commit */
    struct buffer pending_bytes;
    uint64_t highest;
    uint64_t newest;
    log_position newest_position;
    uint64_t older; /* recovery may have to use it, so only its word on what is dead counts */
    uint64_t finished_count;
    bool has_ended_run;

    /* As of the last. */
    uint64_t segment;
    uint64_t closed_bytes;
    uint64_t size;
    uint64_t definition_count;
    uint64_t taken_at_ms;
};

void checkpointing_init(struct checkpointing *checkpointing, const struct workshop *workshop,
                        const struct recovered *recovered, uint64_t changes_limit);
void checkpointing_free(struct checkpointing *checkpointing);

/* When the next should be taken, unless the log grows: 0 for now, UINT64_MAX for never. */
uint64_t checkpointing_due_ms(const struct checkpointing *checkpointing);
/* Nothing may be settling, and none pending. */
void checkpointing_take(struct checkpointing *checkpointing, bool ends_run);
/* Has the pending one written, if the log is synced and committed that far. */
void checkpointing_run(struct checkpointing *checkpointing);

static inline bool checkpointing_is_pending(const struct checkpointing *checkpointing)
{
    return checkpointing->pending.number != 0;
}
