/* A channel, and the methods of its class.
 *
 * A channel whose reply has to wait for the disk is held: a further frame for it pauses the
 * connection, which keeps replies in order without a queue of requests. */
#pragma once

#include "amqp/call.h"
#include "amqp/confirms.h"
#include "broker/unacked.h"

enum incoming_stage {
    INCOMING_NOTHING,
    INCOMING_HEADER,
    INCOMING_BODY,
};

/* A message whose frames are still arriving. */
struct incoming {
    enum incoming_stage stage;
    bool is_mandatory;
    struct message *message;
    size_t filled_bytes;
    struct name exchange;
    struct name routing_key;
};

struct channel {
    struct connection *connection;
    uint64_t last_delivery_tag;
    uint16_t number;
    bool is_closing; /* we have sent channel.close */

    struct confirms confirms;
    struct amqp_transaction *transaction; /* after tx.select */
    struct ack_deadlines *deadlines;      /* once a delivery has had a time-out */
    struct consumer *reply_consumer;      /* for direct reply-to */

    struct map consumers;             /* by tag */
    struct list subscriptions;        /* the same, in a list */
    struct starved starved_consumers; /* by a limit of the channel's */
    struct unacked unacked;
    uint16_t consumer_prefetch; /* for consumers yet to start; 0 is no limit */
    uint16_t shared_prefetch;
    size_t consumer_unacked_count;
    uint64_t published_count;
    uint64_t acked_count;

    struct waiter hold;
    struct buffer held_reply;
    struct queue *getting_from; /* while a basic.get waits */
    bool get_needs_ack;

    struct roster_channel entry;
    struct incoming incoming;
    struct name last_queue;
};

struct channel *channel_find_slowly(struct connection *connection, uint16_t number);

static inline struct channel *channel_find(struct connection *connection, uint16_t number)
{
    struct channel *recent = connection->recent_channel;
    return recent && recent->number == number ? recent : channel_find_slowly(connection, number);
}

static inline bool channel_is_held(const struct channel *channel)
{
    return waiter_is_waiting(&channel->hold);
}

/* Requeues what is unacknowledged. */
void channel_free(struct channel *channel);
/* Likewise, but it sends channel.close, and stays until that is answered. */
void channel_fail(struct channel *channel, const struct error *error, uint32_t method);
void channel_receive_while_closing(struct channel *channel, const struct amqp_frame *frame);

/* Where to put a reply that must not go out before `position` is committed. */
struct buffer *channel_reply_after(struct channel *channel, log_position position);
/* Likewise for a publisher, whom the backlog's quota may hold for longer. */
struct buffer *channel_confirm_after(struct channel *channel, log_position position);
/* An empty name stands for the queue that was declared last. */
bool channel_resolve_queue_name(const struct call *call, struct slice *name);
/* For taking messages from it. */
struct queue *channel_find_queue(const struct call *call, struct slice name);
/* For a `request` that a stream can't serve. */
bool check_not_stream(const struct call *call, const struct queue *queue, const char *request);

bool on_channel_open(struct call *call);
bool on_channel_flow(struct call *call);
bool on_channel_close(struct call *call);
