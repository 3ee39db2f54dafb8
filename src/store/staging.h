/* Large bodies on their way into the log. They go in chunks, a few at a time, ahead of their
 * message, so that neither the loop nor other publishers' confirms wait for a whole one. */
#pragma once

#include "message/message.h"
#include "store/supply.h"

enum {
    CHUNK_BYTES = 256 * KIB /* a larger body is cut into chunks of this size */
};

struct staging {
    struct writer *writer;
    struct supply *supply;
    struct list bodies;
    uint64_t finished_count;
};

void staging_init(struct staging *staging, struct writer *writer, struct supply *supply);
void staging_free(struct staging *staging);

/* Holds a reference, until the body is taken or that is the last. Harmless if it has it already.
 * Returns false, and doesn't begin, if it wouldn't fit after those that have. */
bool staging_add(struct staging *staging, struct message *message);
/* Likewise, for a body that is all in `lane` already. */
void staging_adopt(struct staging *staging, struct message *message, struct store_lane *lane);
bool staging_has_logged(const struct staging *staging, const struct message *message);
/* Logs the next few chunks. Returns whether there were any. */
bool staging_run(struct staging *staging);
/* Logs whatever the body still lacks, and returns its lane, with one use that is the caller's. */
struct store_lane *staging_take(struct staging *staging, struct message *message);
