/* When a queue's oldest ready message arrived. A backlog on disk keeps no times in memory, so its
 * head is read when somebody asks, a few queues at a time, and the answer is kept. */
#pragma once

#include <stdint.h>

#include "base/list.h"
#include "base/timer.h"

struct queue;

/* The broker's part. */
struct dater {
    struct list line; /* of datings */
    size_t reading_count;
    struct timer next;
};

/* A queue's part. */
struct dating {
    struct list link;
    struct head_reading *reading;
    uint64_t heads; /* a digest of the messages that were first when it was taken */
    uint64_t taken_ms;
    uint64_t arrival_ms;
};

void dater_init(struct dater *dater);

static inline bool dater_is_idle(const struct dater *dater)
{
    return dater->reading_count == 0 && list_is_empty(&dater->line);
}

void dating_cancel(struct queue *queue);

/* On the wall clock. 0 if there is none, or if it has yet to be read, which this sets off. */
uint64_t dating_oldest_ms(struct queue *queue);
/* After that: if it waits for its turn, it goes first. Returns whether it is still to be read. */
bool dating_hurry(struct queue *queue);
