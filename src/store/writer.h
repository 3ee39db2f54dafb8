/* The end of the log. The loop puts records into batches, and hands those to a write job. One job
 * is in flight at a time and the next gathers meanwhile, which is all there is to group commit. */
#pragma once

#include "store/catalog.h"
#include "store/index.h"
#include "store/tap.h"
#include "store/write_job.h"

struct writer {
    struct catalog *catalog;
    const struct layout *layout;
    struct executor *executor;
    uint64_t segment_max_messages;
    uint64_t unsynced_promises_max; /* with this many, a job syncs before it reports */
    bool follows;                   /* its batches come from another store */
    uint64_t epoch;
    struct log_tap *tap; /* may be NULL */

    struct segment *segment; /* where records go; its file may not exist yet */
    uint64_t segment_messages;
    uint32_t offset; /* of the open batch, or else of the next */
    struct batch *open;
    struct list closed;
    struct list unused; /* written batches, kept for their buffers */
    struct index_builder index;
    unsigned group_depth;
    size_t record_start;

    log_position end; /* of the last closed batch */
    log_position written;
    log_position synced;
    log_position replicated; /* synced on the whole in-sync set; UINT64_MAX without a cluster */
    log_position write_wanted;
    log_position sync_wanted;
    uint64_t unsynced_promises;
    uint64_t closed_bytes;    /* since the start */
    uint64_t unwritten_bytes; /* of those */
    uint64_t submitted_bytes; /* of those */
    bool is_vouched_for;      /* a marker follows the last record */
    struct histogram syncs;

    bool is_busy;
    struct write_job job;
};

/* Continues the log, which ends at `end`: in a new segment, unless it `follows`. The caller may
 * then set the limits. */
void writer_init(struct writer *writer, struct catalog *catalog, const struct layout *layout,
                 struct executor *executor, log_position end, bool follows);
/* Opens that segment, once its file is made, and syncs a marker in a new one. Blocks. */
bool writer_start(struct writer *writer, struct error *error);
void writer_free(struct writer *writer);

/* Takes a copy of the next batch, to be synced. Returns its segment. */
struct segment *writer_follow(struct writer *writer, const struct log_batch *batch);
/* Stops following, and goes on in a new segment. */
void writer_lead(struct writer *writer, uint64_t epoch, struct log_tap *tap);

/* Returns the buffer to put the payload in. May move on to another batch or segment first. */
struct buffer *writer_begin_record(struct writer *writer, enum record_type type, size_t size_bound);
/* Returns an item with the record's offset and size. */
struct index_item writer_end_record(struct writer *writer);

/* The records between these two share a batch, which is what recovery takes or leaves whole. */
void writer_begin_group(struct writer *writer, size_t size_bound);
void writer_end_group(struct writer *writer);

/* Whether records of that size would go into a file that is made already. */
bool writer_has_room(const struct writer *writer, size_t size_bound);
/* The size of a segment that has room for them. */
uint64_t writer_segment_size_for(size_t size_bound);
bool writer_is_half_full(const struct writer *writer);
/* Moves on to the next segment. */
void writer_seal_segment(struct writer *writer);
/* What has gathered for the next job. */
uint64_t writer_gathered_bytes(const struct writer *writer);

/* These two have all records so far written at once, and return where those end. */
log_position writer_want_sync(struct writer *writer);
log_position writer_want_write(struct writer *writer);

/* Where the last record ends. */
log_position writer_position(const struct writer *writer);
/* The segment after the current one, which is added to the catalog if need be. */
struct segment *writer_next_segment(struct writer *writer);
void writer_close_batch(struct writer *writer);
/* Adds a batch whose only job is to say that everything before it is synced. */
void writer_add_marker(struct writer *writer);
/* Hands the closed batches to the writing thread, unless it is busy. */
void writer_submit(struct writer *writer);
/* Gives back the memory that is kept for the next batches. */
void writer_trim(struct writer *writer);

static inline log_position writer_committed(const struct writer *writer)
{
    return MIN(writer->synced, writer->replicated);
}

static inline bool writer_has_failed(const struct writer *writer)
{
    return !writer->is_busy && writer->job.failed;
}
