/* Copying a store's checkpoints and segments while a broker may be appending to it. */
#pragma once

#include "maintenance/progress.h"
#include "store/segment.h"

/* No segment may be deleted or replaced meanwhile. What can't be read is copied as zeros, and gets
 * a line in `out`. All of it is synced. */
bool copy_store(struct layout *source, const struct layout *target, struct progress *progress,
                struct buffer *out, struct error *error);
