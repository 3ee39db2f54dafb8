/* A message that has left its lane, but not yet its queue. */
#pragma once

#include "broker/lane.h"

/* In a stream, its number is its offset. */
struct delivery {
    struct lane *lane;
    struct entry entry;
    uint32_t body_size;
    uint32_t return_count : 24; /* 0 in a queue that doesn't count */
    bool is_redelivery : 1;
    bool is_got : 1; /* by queue_take */
};

/* Whether the consumer gets the message's properties as they are. */
static inline bool delivery_is_plain(const struct delivery *delivery)
{
    const struct message *message = delivery->entry.message;
    return !message->has_directions && !message->has_died && delivery->return_count == 0;
}

/* Otherwise, these are the entries for properties_put_with_headers. */
void delivery_put_headers(const struct delivery *delivery, struct buffer *headers);

/* For one that is kept for later: if memory is short and the store has the message, this lets go of
 * it. */
void delivery_trim(struct delivery *delivery);

/* Each delivery ends in one of these, even if its queue is gone by then. */
typedef void delivery_outcome(struct delivery *delivery);
void delivery_settle(struct delivery *delivery);
void delivery_requeue(struct delivery *delivery);
/* A requeue that is no fault of the message, and so counts against no limit. */
void delivery_put_back(struct delivery *delivery);
/* Dead-letters it, or else settles it. */
void delivery_reject(struct delivery *delivery);
/* These two settle it too, but count as no acknowledgement. The first is for a client that gives
 * none, and the second for a delivery that no client has seen. */
void delivery_settle_no_ack(struct delivery *delivery);
void delivery_discard(struct delivery *delivery);

/* For the end of a client's command that has rejected deliveries of that queue, to which it holds a
 * reference. They would otherwise wait for the end of the turn, and leave in the queue's order with
 * those of later commands. It may deliver, like a publish. Drops the reference. */
void delivery_end_rejections(struct queue *queue);
