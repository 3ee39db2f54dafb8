/* Gives a large file's space back in steps. A file system that frees it all at once, and tells the
 * device so, holds up the log's syncs for as long as that takes. These calls block. */
#pragma once

#include "store/segment.h"

struct disposal {
    const struct layout *layout;
    struct file file; /* closed if there is none, or one step would free it */
    uint64_t size;
};

/* Holds on to a file among the segments that is about to be removed or replaced, so that losing
 * its name frees nothing yet. Takes over `path`. */
struct disposal disposal_begin(const struct layout *layout, char *path);
/* Frees it, unless it still has a name: the same, or a hard link. Nobody may be reading it. */
void disposal_end(struct disposal *disposal);
