/* The segments that a store has, and how far the records in each should go. It only reads, and a
 * broker may be appending meanwhile. */
#pragma once

#include "maintenance/findings.h"
#include "maintenance/header.h"
#include "store/segment.h"

struct log_file {
    uint64_t number;
    uint64_t merged_from;
    uint64_t salt;
    uint64_t size;
    enum header_state header;
    bool is_replaced; /* a compacted one stands for it */
    uint64_t known_end;
    bool is_end_exact;
};

DEFINE_DEQUE(log_files, struct log_file);
DEFINE_DEQUE_SEARCH(log_files, number);

struct inventory {
    struct layout *layout;
    struct progress *progress;
    struct log_files files;
    bool has_id; /* in `layout` */
    struct findings findings;
    log_position end; /* of the log */
    bool is_torn;     /* part of a write that never completed follows that */
};

/* Reads the headers. Fails if one is of a newer format or of another store. */
bool inventory_take(struct inventory *inventory, struct layout *layout, struct progress *progress,
                    struct error *error);
void inventory_free(struct inventory *inventory);
/* Fails unless `header` is of the same store as those before it. */
bool inventory_check_id(struct inventory *inventory, const struct file_header *header,
                        const char *path, struct error *error);

/* The file that has what was written to that segment, or NULL. */
struct log_file *inventory_find_holder(const struct inventory *inventory, uint64_t number);
/* Notes that a segment had records up to `position`. */
void inventory_expect(struct inventory *inventory, log_position position);
/* About how much there is to read from that position on. */
uint64_t inventory_bytes_from(const struct inventory *inventory, log_position position);

static inline bool log_file_is_readable(const struct log_file *file)
{
    return !file->is_replaced && file->header != HEADER_LOST;
}

/* The caller closes `scan->window`, even if it fails. */
bool inventory_open_scan(const struct inventory *inventory, const struct log_file *file,
                         uint64_t offset, struct scan *scan, struct error *error);
