/* One file of the log: what the loop knows about it, and how it is made and disposed of. */
#pragma once

#include "store/file.h"
#include "store/format.h"

/* A run of whole records that one index describes. */
struct stretch {
    uint32_t start;
    uint32_t end;
    uint32_t index_size; /* of the index record at `end`; 0 if a crash or a stop came first */
};

DEFINE_DEQUE(stretches, struct stretch);

struct segment {
    uint64_t number;
    uint64_t salt;
    struct stretches stretches;
    uint32_t indexed_end; /* where the stretch after the last of `stretches` starts */

    bool exists;      /* its file is made */
    struct file file; /* open from then until the writer takes it over */

    /* What keeps it. */
    uint64_t durable_extents;
    uint64_t volatile_extents;
    uint32_t readers;
    uint64_t dead_since_checkpoint; /* the first that doesn't need it; 0 if there is none yet */
};

/* The store's files. Constant once it is open, so that any thread may use it. */
struct layout {
    struct directory segments;
    struct directory checkpoints;
    struct store_id id;
    uint64_t segment_size_bytes;
};

struct segment *segment_new(uint64_t number, uint64_t salt);
void segment_free(struct segment *segment);
void segment_end_stretch(struct segment *segment, uint32_t end, uint32_t index_size);
/* Always fails. */
bool segment_report_missing(const struct layout *layout, uint64_t number, struct error *error);

/* These block. */
bool segment_file_open(const struct layout *layout, uint64_t number, enum disk_access access,
                       struct file *file, struct error *error);
/* Makes a file of the full size, from the spare if there is one, and leaves it open. */
bool segment_file_create(const struct layout *layout, uint64_t number, uint64_t salt,
                         struct file *file, struct error *error);
/* Removes the file or makes it the spare: syncing blocks that were written before is faster. */
bool segment_file_retire(const struct layout *layout, uint64_t number, struct error *error);
