/* The frames that answer a client's, in the order of those, each once what it promises is
 * committed. */
#pragma once

#include "base/buffer.h"
#include "base/deque.h"
#include "broker/waiter.h"

struct stomp_connection;

/* The held bytes from `start` on wait for `position`. Both ascend. */
struct receipt_run {
    uint64_t start;
    log_position position;
};

DEFINE_DEQUE(receipt_runs, struct receipt_run);

struct receipts {
    struct buffer held;
    uint64_t released_bytes; /* ever: `start` counts from before them */
    struct receipt_runs runs;
    struct waiter waiter;
    size_t unread_bytes; /* at most this much is held or in the output */
};

void receipts_init(struct receipts *receipts);
void receipts_free(struct receipts *receipts);
/* Where to put a frame that follows the earlier ones, and the commit of `position`. */
struct buffer *receipts_place_after(struct stomp_connection *connection, log_position position);
/* After putting it there. It has no NUL but its last byte. */
void receipts_end_frame(struct stomp_connection *connection, size_t size);

static inline bool receipts_are_held(const struct receipts *receipts)
{
    return receipt_runs_count(&receipts->runs) > 0;
}
