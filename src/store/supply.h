/* Disk space: watching what is free, keeping the reserves, and making segments before they are
 * needed.
 *
 *   the disk                          new segments          may hold
 *   has plenty                        are of the full size  anything
 *   nears the mark, or is under it    shrink to small ones  anything
 *   is full: a reserve is short       come from the reserve no more messages
 *
 * While consumers keep up, a brief segment stands in for one of the full size. The log then soon
 * goes round in files that it has written before, in which a sync has no blocks to account for.
 *
 * Small segments without messages are dead once sealed, so a full disk turns through a few. */
#pragma once

#include "store/chore.h"

/* The job's. */
struct supply_order {
    uint64_t number; /* of the segment to make or to grow; 0 for none */
    uint64_t salt;
    uint64_t size;         /* that its file has, and afterwards its new one */
    uint64_t needed_bytes; /* by records that are in it already */
    uint64_t wanted_bytes; /* by a publisher that waits */
    bool may_be_brief;
    uint64_t reused_bytes; /* of the file that was made */
    uint64_t log_reserve_bytes;
    uint64_t meta_reserve_bytes;
    bool is_idle;
    struct file file;
    uint64_t free_bytes;
    uint64_t spare_bytes;
    uint64_t reserve_bytes;
    bool is_full;
};

struct supply {
    struct chore chore;
    struct supply_order order;
    uint64_t mark_bytes;
    uint64_t next_mark_bytes;  /* since the job reads the other */
    uint64_t checkpoint_bytes; /* the caller keeps it current */
    uint64_t wanted_bytes;
    uint64_t wanted_at_ms; /* what was refused isn't asked for again before this */
    uint64_t gauge_at_ms;
    uint64_t seen_closed_bytes;
    uint64_t active_at_ms;

    uint64_t free_bytes;
    uint64_t spare_bytes;
    uint64_t reserve_bytes; /* what is left of the log's */
    bool is_short;          /* of the mark */
    bool is_full;
    uint64_t serial; /* counts the times that room may have come */
};

/* Makes the writer's first segment. Blocks. */
bool supply_start(struct supply *supply, const struct workshop *workshop, uint64_t mark_bytes,
                  struct error *error);
/* Starts what is due, and returns the time by which to call it again. When stopping, only what the
 * log needs is due. */
uint64_t supply_run(struct supply *supply, bool is_stopping);
/* Whether messages may take that much of the log. If not, it sees about room. */
bool supply_has_room(struct supply *supply, size_t size_bound);
/* Likewise, but on a full disk they may have the part of the reserve that is for a compaction. */
bool supply_has_room_for_move(struct supply *supply, size_t size_bound);
/* Whether so much would fit on the disk, over as many segments as it takes. */
bool supply_could_hold(const struct supply *supply, uint64_t size_bytes);
void supply_note_freed_space(struct supply *supply);
/* Forgets the last failure. */
void supply_try_again(struct supply *supply);
/* Not NULL while the log waits for a segment that can't be made. */
const struct error *supply_failure(const struct supply *supply);

/* The parts of the log's reserve. */
uint64_t supply_settlement_bytes(const struct supply *supply);
uint64_t supply_compaction_bytes(const struct supply *supply);
