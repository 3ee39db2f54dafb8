/* The leader's latest batches, framed once for all followers. Earlier ones are read from disk. */
#pragma once

#include "base/buffer.h"
#include "base/deque.h"
#include "store/tap.h"

struct recent_batch {
    log_position after;
    log_position end;
    uint64_t bytes_before; /* of all frames since the epoch began */
    struct buffer frame;
};

DEFINE_DEQUE(recent_batches, struct recent_batch);

/* All zeros is empty. */
struct recent {
    struct recent_batches batches;
    uint64_t total_bytes;
};

void batch_put_frame(struct buffer *out, const struct log_batch *batch, log_position committed);

void recent_add(struct recent *recent, const struct log_batch *batch, log_position committed);
/* The one that comes after `position`, or NULL. */
const struct recent_batch *recent_find(const struct recent *recent, log_position position);
uint64_t recent_bytes_after(const struct recent *recent, log_position position);
/* Drops what is `committed`, unless it comes after `sent` and there is room for it. */
void recent_trim(struct recent *recent, log_position committed, log_position sent);
void recent_free(struct recent *recent);
