/* One client's connection: it passes each frame to its handler, and answers with a receipt or with
 * an ERROR, which ends it. */
#pragma once

#include "broker/client.h"
#include "broker/roster.h"
#include "stomp/errors.h"
#include "stomp/frame.h"
#include "stomp/receipts.h"
#include "stomp/service.h"

enum {
    STOMP_SESSION_NAME_BYTES = 11
};

struct stomp_connection {
    struct session session;
    struct stomp_service *service;
    struct broker *broker;
    struct transport *transport;
    enum {
        STOMP_AWAITS_CONNECT,
        STOMP_OPEN,
        STOMP_ENDING, /* once its receipts are out */
    } state;
    bool is_counted;
    struct stomp_parser parser;
    struct login login;
    struct greeting *greeting; /* while that is pending */
    size_t bytes_before_login;
    struct client client;
    char name[STOMP_SESSION_NAME_BYTES];
    struct buffer client_id;
    uint64_t send_beat_ms; /* 0 for none, in both */
    uint64_t receive_beat_ms;

    struct roster_connection entry;
    struct roster_channel channel;
    struct operation_watch watch;
    uint64_t published_count;
    uint64_t acked_count;

    struct receipts receipts;
    log_position position; /* what its frames so far need committed */
    bool has_uncommitted_acks;
    struct waiter relief; /* while it waits, the input is paused */
    const char *blocked_reason;
    struct transaction *deferred; /* a COMMIT or a SEND that had to wait */
    struct buffer deferred_receipt;
    bool has_deferred_receipt;

    struct list subscriptions;
    struct map subscriptions_by_id;
    struct map subscriptions_by_serial;
    uint64_t last_subscription_serial;
    uint64_t last_tag;
    size_t unacked_count;
    size_t overdue_count;
    uint64_t stalled_at_ms; /* when it was last found not to be reading */
    struct starved starved_by_output;
    struct starved starved_by_unacked;
    struct timer failure_timer; /* these two are for stomp_connection_fail_soon */
    struct error *pending_failure;

    struct map inboxes;
    struct list requests;
    struct map transactions;
    size_t transaction_step_count;
    size_t transaction_answer_count; /* of those */
    size_t transaction_bytes;
};

/* A frame being handled. */
struct stomp_call {
    struct stomp_connection *connection;
    const struct stomp_frame *frame;
    struct error *error;
};

struct session *stomp_session_open(struct protocol *protocol, struct transport *transport);

static inline struct buffer *stomp_output(struct stomp_connection *connection)
{
    transport_touch(connection->transport);
    return &connection->transport->output.bytes;
}

/* Holds back the receipts of this frame and of all later ones. */
static inline void stomp_require_commit(struct stomp_connection *connection, log_position position)
{
    connection->position = MAX(connection->position, position);
}

/* Pauses the input until the flow has eased. There is a `reason` if that may take long. */
void stomp_await_flow(struct stomp_connection *connection, const char *reason);
/* Starts the heart-beats, now that CONNECTED is sent. */
void stomp_connection_set_open(struct stomp_connection *connection, struct vhost *vhost);
/* For when held receipts have gone into the output. */
void stomp_connection_note_receipts(struct stomp_connection *connection);
/* Sends an ERROR, and ends the connection. `receipt` may be NULL. */
void stomp_connection_fail(struct stomp_connection *connection, const struct error *error,
                           const struct slice *receipt);
/* Fails the connection once the broker is done with what it is doing. */
void stomp_connection_fail_soon(struct stomp_connection *connection, const struct error *error);
