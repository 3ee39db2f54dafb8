/* Finding out what the store's files hold: the newest sound checkpoint, then the log after it. */
#pragma once

#include "base/logger.h"
#include "store/catalog.h"

enum {
    /* No segment has this number. A file that does says, in its first line, why the store is not
     * fit for use: a repair or a backup is under way in it. */
    NOTICE_NUMBER = 0
};

struct recovered {
    log_position end;    /* 0 if the store is new */
    uint64_t checkpoint; /* the one that was loaded; 0 if none was */
    log_position checkpoint_position;
    uint64_t checkpoint_size;
    uint64_t highest_checkpoint; /* sound or not */
};

/* Fills the empty `catalog`, and sets `layout->id`. Changes no file if it fails over what the
 * files hold. It keeps the unused bodies. Blocks. */
bool recover(struct layout *layout, struct catalog *catalog, const struct logger *logger,
             struct recovered *recovered, struct error *error);

/* Removes all that follows `end`, which no checkpoint may pass. If it is interrupted, what is left
 * is a whole log too. Blocks. */
bool recovery_cut(const struct layout *layout, log_position end, struct error *error);
