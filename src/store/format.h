/* The framing that all of the store's files share: a header, then checksummed records.
 * docs/storage-format.md is the reference. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/reader.h"
#include "store/position.h"

enum {
    FORMAT_VERSION = 1,
    BLOCK_BYTES = 4096, /* what a disk may tear as one: nothing synced shares a block with new */
    FILE_HEADER_BYTES = 128,
    /* A record's header: its checksum, and then these. */
    RECORD_SIZE_OFFSET = 8,
    RECORD_TYPE_OFFSET = 12,
    RECORD_FLAGS_OFFSET = 13,
    RECORD_HEADER_BYTES = 14,
    BATCH_HEADER_BYTES = RECORD_HEADER_BYTES + 24,
    /* At most this much is written between two syncs, unless a single batch is larger. */
    UNSYNCED_MAX_BYTES = 8 * MIB,
};

/* Values of `error.code`, beside errnos. */
enum {
    STORE_DAMAGED = -1,
    STORE_INCOMPATIBLE = -2,
    STORE_INCOMPLETE = -3, /* a segment is missing */
};

#define REPAIR_ADVICE "run `stoatmq store repair` to keep all that can be read"

enum file_kind {
    FILE_SEGMENT,
    FILE_CHECKPOINT,
    FILE_MEMBER,
};

struct store_id {
    uint8_t bytes[16];
};

struct file_header {
    struct store_id store;
    uint64_t number;
    uint64_t salt;
    uint64_t merged_from; /* of a compacted segment, the lowest that it replaces; otherwise 0 */
};

enum record_type {
    RECORD_BATCH = 1,
    RECORD_PADDING = 2,
    RECORD_INDEX = 3,
    RECORD_MESSAGE = 4,
    RECORD_CHUNK = 5,
    RECORD_SETTLE = 6,
    RECORD_DEFINE = 7,
    RECORD_UNDEFINE = 8,
    RECORD_AMEND = 9,
    RECORD_NOTE = 10,
    RECORD_EPOCH = 11,
    RECORD_DROP_BODY = 12,
    RECORD_COMMIT = 13,
    /* In checkpoints. A compacted segment also has a RECORD_SEGMENT, about itself. */
    RECORD_COUNTERS = 64,
    RECORD_SEGMENT = 65,
    RECORD_LANE = 66,
    RECORD_END = 67,
    RECORD_LANE_NOTES = 68,
    /* In a member's file. */
    RECORD_MEMBER = 96,
};

struct record {
    uint8_t type;
    bool skippable; /* by a reader that doesn't know the type */
    uint32_t offset;
    uint32_t size; /* with its header */
    struct slice payload;
};

struct batch_header {
    log_position synced; /* everything before this was on disk when the batch was written */
    uint64_t epoch;
    uint32_t size; /* of the whole batch: a multiple of BLOCK_BYTES */
    uint32_t flags;
};

/* Walks the records in some bytes of a file. */
struct record_cursor {
    struct reader bytes;
    uint32_t offset; /* in the file, of the next record */
    uint64_t salt;
};

/* Fills the empty `out`. */
void file_header_put(struct buffer *out, enum file_kind kind, const struct file_header *header);
bool file_header_read(struct slice bytes, enum file_kind kind, struct file_header *header,
                      struct error *error);

/* Starts a record. Put its payload, then pass the result to record_end. */
static inline size_t record_begin(struct buffer *out, enum record_type type)
{
    uint8_t *header = buffer_extend(out, RECORD_HEADER_BYTES);
    header[RECORD_TYPE_OFFSET] = (uint8_t)type;
    header[RECORD_FLAGS_OFFSET] = 0;
    return out->size - RECORD_HEADER_BYTES;
}

static inline uint8_t record_type_of(const uint8_t *record)
{
    return record[RECORD_TYPE_OFFSET];
}

static inline void record_end(struct buffer *out, size_t start)
{
    assert(out->size - start <= UINT32_MAX);
    set_le32(out->data + start + RECORD_SIZE_OFFSET, (uint32_t)(out->size - start));
}

/* Fills in the header that `file` has left room for, and the checksums of the records after it. */
void file_seal(struct buffer *file, enum file_kind kind, const struct file_header *header);
/* Fills in the checksums of whole records, which will lie at `offset` in a file with `salt`. */
void records_seal(uint8_t *records, size_t size, uint32_t offset, uint64_t salt);

static inline struct record_cursor record_cursor_of(struct slice bytes, uint32_t offset,
                                                    uint64_t salt)
{
    return (struct record_cursor){reader_of(bytes), offset, salt};
}

/* Returns false, and stays put, at the end or at a record that is cut short or damaged. */
bool record_next(struct record_cursor *cursor, struct record *record);
/* Likewise, for bytes that are not sealed, or that something else vouches for. */
bool record_next_unchecked(struct record_cursor *cursor, struct record *record);
/* Moves past damage, to the next sound record or to the end. */
void record_skip_damage(struct record_cursor *cursor);
/* Whether a record of a type that the caller doesn't know may be passed over. */
bool record_skip_unknown(const struct record *record, struct error *error);
/* Fails with STORE_DAMAGED. */
bool report_damage(struct error *error, const char *path, uint64_t offset);

/* Starts a batch in the empty `out`. Records follow, then batch_end, then batch_seal. */
void batch_begin(struct buffer *out, uint64_t epoch);
void batch_end(struct buffer *out);
void batch_seal(struct buffer *batch, uint32_t offset, uint64_t salt, log_position synced);
/* Whether the record is a batch's header. If not, `header` is left with nonsense. */
bool batch_header_read(const struct record *record, struct batch_header *header);
/* The same for the cursor's next record. */
bool batch_header_next(struct record_cursor *cursor, struct batch_header *header);
/* The first of some whole batches. Empty if there is none. */
struct slice batch_first_of(struct slice batches);
/* Whether it changes nothing. Ignores checksums. */
bool batch_is_marker(struct slice batch);
/* Whether it is one batch of a kind that we know, filled with whole records. Ignores checksums. */
bool batch_is_well_formed(struct slice batch);
