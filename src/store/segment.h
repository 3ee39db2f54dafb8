/* One file of the log: what the loop knows about it, and how it is made and disposed of. */
#pragma once

#include "store/file.h"
#include "store/format.h"

/* A backup holds a shared lock on this file, among the segments. None is deleted or replaced
 * meanwhile. */
#define BACKUP_LOCK_NAME "backup.lock"

/* A run of whole records that one index describes. */
struct stretch {
    uint32_t start;
    uint32_t end;
    uint32_t index_size; /* of the index record at `end`; 0 if a crash or a stop came first */
};

DEFINE_DEQUE(stretches, struct stretch);

/* An amount of messages and chunks. The first two count each once for every lane that it is in. */
struct tally {
    uint64_t places;
    uint64_t body_bytes;
    uint64_t record_bytes;
    uint64_t records;
};

struct segment {
    uint64_t number;
    uint64_t merged_from; /* if it is compacted, the lowest number that it stands for; or else 0 */
    uint64_t salt;
    struct stretches stretches;
    uint32_t indexed_end; /* where the stretch after the last of `stretches` starts */
    struct tally entered;

    uint64_t size;         /* of its file; 0 until that is made */
    uint64_t leader_size;  /* of the leader's file, in a store that follows */
    uint64_t end;          /* of what is in it, or is on its way there */
    uint64_t reused_bytes; /* at the start of its file, which another segment had before */
    struct file file;      /* open from when it is made until the writer takes it over */
    bool is_sealed;        /* the log has moved on */

    /* What keeps it. */
    uint64_t durable_extents;
    uint64_t volatile_extents;
    uint32_t readers;
    uint64_t dead_since_checkpoint; /* the first that doesn't need it; 0 if there is none yet */

    /* Compaction's. */
    enum {
        SEGMENT_AT_REST,
        SEGMENT_MERGING,
        SEGMENT_BEING_REPLACED, /* nobody may start to read it */
        SEGMENT_REPLACED,       /* a later one stands for it */
    } state;
    struct tally live;         /* as estimated at the last census */
    double largest_lane_share; /* of its records, that one lane alone keeps live */
    uint64_t earlier_places;   /* that were live an interval before that */
    struct tally hopeless; /* what was live when compaction was found not to pay; zeros if never */
    bool is_damaged;
};

/* The store's files. Constant once it is open, so that any thread may use it. */
struct layout {
    struct directory segments;
    struct directory checkpoints;
    struct store_id id;
    uint64_t segment_size_bytes;
    uint64_t brief_segment_bytes; /* no larger; for while consumers keep up */
};

/* The last two are NULL or empty for their places in `data_dir`. It leaves the rest zero. */
void layout_init(struct layout *layout, struct disk *disk, const char *data_dir,
                 const char *log_dir, const char *meta_dir);
void layout_free(struct layout *layout);

/* The size of a segment when space is short. */
static inline uint64_t layout_small_segment_bytes(const struct layout *layout)
{
    uint64_t size = MIN(layout->segment_size_bytes / 4, MIB) / BLOCK_BYTES * BLOCK_BYTES;
    return MAX(size, UINT64_C(8) * BLOCK_BYTES);
}

struct segment *segment_new(uint64_t number, uint64_t salt);
void segment_free(struct segment *segment);
void segment_end_stretch(struct segment *segment, uint32_t end, uint32_t index_size);
/* Always fails. */
bool segment_report_missing(const struct layout *layout, uint64_t number, struct error *error);

static inline bool segment_has_live_records(const struct segment *segment)
{
    return segment->durable_extents + segment->volatile_extents > 0;
}

/* Whether recovery from that checkpoint does without it. */
static inline bool segment_is_dead_by(const struct segment *segment, uint64_t checkpoint)
{
    return segment->state == SEGMENT_REPLACED ||
           (segment->dead_since_checkpoint > 0 && segment->dead_since_checkpoint <= checkpoint);
}

static inline void tally_add(struct tally *tally, struct tally more)
{
    tally->places += more.places;
    tally->body_bytes += more.body_bytes;
    tally->record_bytes += more.record_bytes;
    tally->records += more.records;
}

/* A RECORD_SEGMENT. The reader gets the fields after the number. */
void segment_put_outline(struct buffer *out, const struct segment *segment);
void segment_read_outline(struct reader *fields, struct segment *segment);

/* These block. */
bool segment_file_open(const struct layout *layout, uint64_t number, enum disk_access access,
                       struct file *file, struct error *error);
/* Makes a file, from the spare if there is one, and leaves it open. */
bool segment_file_create(const struct layout *layout, uint64_t number, uint64_t salt, uint64_t size,
                         struct file *file, struct error *error);
bool segment_file_grow(const struct layout *layout, uint64_t number, uint64_t size,
                       struct error *error);
/* Removes the file or makes it the spare: syncing blocks that were written before is faster. */
bool segment_file_retire(const struct layout *layout, uint64_t number, bool keeps,
                         struct error *error);

/* Keeps backups out until segments_unlock. Fails with EWOULDBLOCK while one runs. */
bool segments_lock(const struct layout *layout, int *lock, struct error *error);
void segments_unlock(const struct layout *layout, int lock);
