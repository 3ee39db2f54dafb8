/* Walks the records of a file that may be damaged: each sound one, and each gap between them. */
#pragma once

#include "maintenance/window.h"
#include "store/format.h"

struct scan {
    struct window window;
    uint64_t salt;
    uint64_t offset;
    /* Records must reach this far, and it rises with those that are found. What lies beyond is
     * unused space, unless a batch turns up in it. */
    uint64_t known_end;
    uint64_t limit; /* nothing is looked for from here on */
    bool has_batches;
};

enum scan_step {
    SCAN_END,
    SCAN_RECORD,
    /* Of a gap, `record` has the offset and the size. Its type is the one that the damaged bytes
     * claim, if they look like a single record, and otherwise 0. */
    SCAN_GAP,
};

/* The record's payload lasts until the next call. */
enum scan_step scan_next(struct scan *scan, struct record *record);
/* Whether a gap can have held nothing but the log's own framing. */
bool scan_gap_is_harmless(const struct record *gap);
