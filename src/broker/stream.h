/* A stream: a queue that keeps its messages until they are too old or too many, and shows each
 * only once it is committed. A message's number is its offset. Consumers read through cursors. */
#pragma once

#include "broker/queue.h"

struct uncommitted {
    log_position position;
    struct message *message; /* NULL if no consumer was there for it */
};

DEFINE_DEQUE(uncommitted_list, struct uncommitted);

struct stream {
    struct queue *queue;
    struct store_lane *lane;
    uint64_t first;
    uint64_t visible_end;
    uint64_t end;
    struct uncommitted_list uncommitted; /* from `visible_end` on */
    struct waiter commit;
    struct timer retention;
    struct stream_limits limits; /* by its arguments */
    struct list cursors;
    struct map groups; /* those cursors that have a name */
};

/* Makes `queue` a stream. Its definition must be in the store. */
void stream_attach(struct queue *queue);
/* Works out its limits again. */
void stream_update(struct stream *stream);
/* Cancels its consumers, and changes nothing that is durable. */
void stream_free(struct stream *stream);
/* Erases the definitions of its groups, before it is deleted. */
void stream_erase_groups(struct stream *stream);

/* For a message that was just stored as number `end`. */
void stream_append(struct stream *stream, struct message *message, log_position position);
