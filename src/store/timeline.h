/* A summary of a stream's lane, by which it is trimmed and searched without being read. It starts
 * with a mark for each message. As they multiply, neighbours merge into marks of up to 1/128 of
 * the lane's bytes and of its time. */
#pragma once

#include "base/buffer.h"
#include "base/deque.h"
#include "base/reader.h"

/* The messages from the mark before up to `end`. Times ascend, whatever the clock did. */
struct mark {
    uint64_t end;
    uint64_t body_bytes;
    uint64_t earliest_ms;
    uint64_t latest_ms;
};

DEFINE_DEQUE(timeline, struct mark);
DEFINE_DEQUE_SEARCH(timeline, latest_ms);

void timeline_add(struct timeline *timeline, uint64_t number, uint64_t body_bytes,
                  uint64_t arrival_ms);
/* Forgets the messages below `end`, which have `body_bytes` in all. */
void timeline_trim(struct timeline *timeline, uint64_t end, uint64_t body_bytes);

void timeline_put(struct buffer *out, const struct timeline *timeline);
void timeline_read(struct reader *reader, struct timeline *timeline);
