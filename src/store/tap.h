/* A batch on its way from one store to another. */
#pragma once

#include "base/slice.h"
#include "store/position.h"

struct log_batch {
    log_position after; /* the end of the one before */
    log_position start;
    uint64_t segment_size_bytes; /* of its file, or 0 if that is not made yet */
    struct slice bytes;          /* their checksums don't count */
};

struct log_tap {
    /* Before the batch is written. Its bytes last only for the call. */
    void (*on_batch)(struct log_tap *tap, const struct log_batch *batch);
};
