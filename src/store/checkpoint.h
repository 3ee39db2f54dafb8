/* A checkpoint: the durable part of the catalog, as of a position in the log. */
#pragma once

#include "store/catalog.h"

enum {
    CHECKPOINT_ENDS_RUN = 1, /* among the flags of its counters */
    LANE_MAY_EXPIRE = 1,     /* among those of a lane's notes */
};

struct checkpoint {
    uint64_t number;
    log_position position; /* the end of a batch */
    bool ends_run;         /* taken at a clean stop, so its `delivered_below` marks are exact */
    uint64_t size;
};

/* Fills the empty `bytes`. Nothing may be settling. */
void checkpoint_encode(const struct checkpoint *checkpoint, const struct catalog *catalog,
                       struct buffer *bytes);
/* Stores what checkpoint_encode made, then removes all others but `previous`. Blocks. */
bool checkpoint_write(const struct layout *layout, uint64_t number, uint64_t previous,
                      struct buffer *bytes, struct error *error);
