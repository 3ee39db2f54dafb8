/* One client's connection: it cuts the input into frames, and passes each to its channel. */
#pragma once

#include "amqp/frame.h"
#include "amqp/service.h"
#include "broker/client.h"
#include "broker/roster.h"

enum {
    AMQP_CHANNEL_MAX = 2047,
    AMQP_FRAME_MAX_BYTES = 128 * KIB,
    AMQP_FRAME_MIN_BYTES = 4096,
    AMQP_REPLY_BACKLOG_MAX_BYTES = 8 * MIB,
};

enum connection_state {
    CONNECTION_AWAITS_HEADER,
    CONNECTION_AWAITS_START_OK,
    CONNECTION_AWAITS_TUNE_OK,
    CONNECTION_AWAITS_OPEN,
    CONNECTION_OPEN,
    CONNECTION_AWAITS_CLOSE_OK,
    CONNECTION_ENDED,
};

struct channel_slot {
    uint16_t number;
    struct channel *channel;
};

DEFINE_DEQUE(channel_slots, struct channel_slot);
DEFINE_DEQUE_SEARCH(channel_slots, number);

struct connection {
    struct session session;
    const struct amqp_service *service;
    struct broker *broker;
    struct transport *transport;
    uint64_t deliveries_end; /* in the stream of output */
    uint32_t frame_max_bytes;
    enum connection_state state;
    struct login login;
    const char *mechanism;
    size_t bytes_before_login;
    struct client client; /* its vhost is NULL unless the connection is open */
    struct roster_connection entry;

    uint16_t channel_max;
    uint16_t heartbeat_s;
    bool wants_cancel_notices;
    bool wants_blocked_notices;
    bool qos_changes_consumers;

    struct channel_slots channels;
    struct channel *recent_channel;
    struct list confirming_channels;  /* those with confirms to send once the input is used up */
    struct starved starved_consumers; /* by the backlog of output */
    uint64_t unfinished_body_bytes;
    uint64_t transaction_bytes;
    size_t consumer_count;
    struct waiter relief; /* while it waits, the input is paused */
    const char *blocked_reason;
    struct channel *deferred_channel; /* has a whole message or a commit, which had to wait */
};

/* Where to append frames. */
static inline struct buffer *connection_output(struct connection *connection)
{
    transport_touch(connection->transport);
    return &connection->transport->output.bytes;
}

/* A client that asks and asks without reading the answers is made to wait. Deliveries don't count,
 * or one that publishes before it reads could block itself. */
static inline bool connection_has_reply_backlog(const struct connection *connection)
{
    const struct output *output = &connection->transport->output;
    return output_size(output) > AMQP_REPLY_BACKLOG_MAX_BYTES &&
           connection->state == CONNECTION_OPEN &&
           output_end(output) - connection->deliveries_end > AMQP_REPLY_BACKLOG_MAX_BYTES;
}

/* Pauses the input until the flow has eased. With a `reason`, the client is told. */
void connection_await_flow(struct connection *connection, const char *reason);
/* When the rules have changed: ends what its user may no longer do. */
void connection_review(struct connection *connection);
/* Starts the heartbeats, now that the handshake is over. */
void connection_set_open(struct connection *connection, struct vhost *vhost);
/* Lets go of everything in the broker, and has the socket closed. */
void connection_end(struct connection *connection);
/* Likewise, but it sends connection.close and waits for the answer. */
void connection_fail(struct connection *connection, const struct error *error, uint32_t method);
