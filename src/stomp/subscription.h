/* A subscription: a consumer that turns deliveries into MESSAGE frames. */
#pragma once

#include "broker/event_buffer.h"
#include "broker/unacked.h"
#include "stomp/ack_clock.h"
#include "stomp/connection.h"
#include "stomp/destination.h"

enum {
    STOMP_UNACKED_MAX = 1000000, /* on a connection, whatever the prefetch */
};

enum ack_mode {
    ACK_AUTO,
    ACK_CUMULATIVE,
    ACK_INDIVIDUAL,
};

struct subscription_terms {
    struct slice id; /* if the frame has none, its destination */
    bool has_id;
    bool is_implicit; /* made by a `reply-to` */
    const struct stomp_destination *destination;
    enum ack_mode ack_mode;
    uint64_t prefetch; /* 0 for no limit */
    int64_t priority;
    uint64_t timeout_ms; /* 0 for that of the queue, or else the default */
    bool may_drop;
    /* The queue is this subscriber's alone, so what the selector doesn't match is discarded. */
    bool discards;
    struct consume_options options;
};

struct subscription {
    struct consumer consumer; /* first, for the roster */
    struct stomp_connection *connection;
    struct list link;
    uint64_t serial;
    struct slice id;
    bool is_implicit;
    bool is_from_stream;
    log_position starts_after; /* so that its receipt comes first */

    struct buffer head;      /* what each MESSAGE starts with */
    size_t id_prefix_offset; /* in the head, which ends with the start of a message's id */
    enum {
        NAMED_IN_HEAD,
        NAMED_BY_KEY,
        NAMED_BY_ROUTE,
    } naming; /* of `destination` */
    struct slice destination;
    size_t prefix_size;
    bool has_slashes;

    struct slice arguments; /* for operators */
    struct selector *filter;
    struct event_buffer events;
    struct timer stall_timer;

    enum ack_mode ack_mode;
    uint64_t prefetch;
    struct unacked unacked;
    struct ack_clock clock;
    uint8_t bytes[];
};

/* Whether the connection can have another, by that id. */
bool subscription_check_id(const struct stomp_call *call, struct slice id);
/* The selector must be valid. */
bool subscription_start(const struct stomp_call *call, struct queue *queue,
                        const struct subscription_terms *terms);
/* Requeues what is unacknowledged, and frees it. */
void subscription_end(struct subscription *subscription);
void stomp_subscriptions_end(struct stomp_connection *connection);

/* Ends a delivery that was taken from `subscription->unacked`, and gives back its credit. */
void subscription_conclude(struct subscription *subscription, struct delivery *delivery,
                           delivery_outcome *outcome);

/* A MESSAGE is known by the connection's name, its subscription's serial and its tag. */
bool stomp_parse_message_id(const struct stomp_connection *connection, struct slice id,
                            uint64_t *serial, uint64_t *tag);
