#include "amqp/connection.h"

#include "amqp/channel.h"
#include "amqp/consuming.h"
#include "amqp/describing.h"
#include "amqp/handshake.h"
#include "amqp/heartbeats.h"
#include "amqp/methods.h"
#include "amqp/publishing.h"
#include "amqp/transaction.h"
#include "broker/access.h"

enum {
    HANDSHAKE_TIMEOUT_MS = 10000,
    CLOSE_OK_TIMEOUT_MS = 5000,
    HANDSHAKE_FRAME_MAX_BYTES = 16 * KIB,
};

static struct connection *connection_of(struct session *session)
{
    return CONTAINER_OF(session, struct connection, session);
}

void connection_await_flow(struct connection *connection, const char *reason)
{
    connection->blocked_reason = reason;
    waiter_join(&connection->relief, &connection->broker->flow.waiters);
}

static void announce_blocking(struct connection *connection)
{
    bool is_blocked = connection->blocked_reason != NULL;
    if (connection->state != CONNECTION_OPEN || connection->transport->is_blocked == is_blocked)
        return;
    connection->transport->is_blocked = is_blocked;
    transport_set_timer(connection->transport, connection->broker->clock->now_ms);
    if (!connection->wants_blocked_notices)
        return;
    struct buffer *out = connection_output(connection);
    size_t start =
        amqp_method_begin(out, 0, is_blocked ? AMQP_CONNECTION_BLOCKED : AMQP_CONNECTION_UNBLOCKED);
    if (is_blocked)
        put_short_string(out, slice_of_text(connection->blocked_reason));
    amqp_method_end(out, start);
}

static void leave_broker(struct connection *connection, enum connection_state next_state)
{
    connection->state = next_state;
    while (channel_slots_count(&connection->channels) > 0)
        channel_free(channel_slots_last(&connection->channels)->channel);
    channel_slots_free(&connection->channels);
    roster_leave(&connection->broker->roster, &connection->entry);
    waiter_cancel(&connection->relief);
    connection->transport->is_blocked = false;
    login_end(&connection->login);
    if (connection->client.vhost) {
        client_leave(&connection->client);
        log_debug(connection->broker->logger, "connection from %s closed",
                  connection->transport->peer);
    }
    connection->client.vhost = NULL;
    transport_resume(connection->transport);
}

void connection_end(struct connection *connection)
{
    leave_broker(connection, CONNECTION_ENDED);
    connection->transport->is_closing = true;
}

void connection_fail(struct connection *connection, const struct error *error, uint32_t method)
{
    if (connection->state >= CONNECTION_AWAITS_CLOSE_OK)
        return;
    if (error->code != AMQP_CONNECTION_FORCED)
        log_warn(connection->broker->logger, "closing the connection from %s: %s - %s",
                 connection->transport->peer, amqp_reply_name(reply_code_of(error)),
                 error->message);
    leave_broker(connection, CONNECTION_AWAITS_CLOSE_OK);
    put_close(connection_output(connection), 0, error, method);
    transport_set_timer(connection->transport,
                        connection->broker->clock->now_ms + CLOSE_OK_TIMEOUT_MS);
}

static void receive_while_closing(struct connection *connection, const struct amqp_frame *frame)
{
    struct reader payload = reader_of(frame->payload);
    uint32_t method = frame->type == AMQP_FRAME_METHOD && frame->channel == 0 ? read_be32(&payload)
                                                                              : AMQP_NO_METHOD;
    if (method == AMQP_CONNECTION_CLOSE)
        amqp_put_method(connection_output(connection), 0, AMQP_CONNECTION_CLOSE_OK);
    if (method == AMQP_CONNECTION_CLOSE || method == AMQP_CONNECTION_CLOSE_OK)
        connection_end(connection);
}

static bool receive_frame(struct call *call, const struct amqp_frame *frame)
{
    switch (frame->type) {
    case AMQP_FRAME_METHOD:
        return methods_dispatch(call, frame);
    case AMQP_FRAME_HEADER:
    case AMQP_FRAME_BODY:
        return publishing_receive_content(call, frame);
    case AMQP_FRAME_HEARTBEAT:
        if (frame->payload.size > 0)
            return error_set_code(call->error, AMQP_FRAME_ERROR, "a heartbeat has no payload");
        return frame->channel == 0 || error_set_code(call->error, AMQP_UNEXPECTED_FRAME,
                                                     "heartbeat on channel %u", frame->channel);
    default:
        return error_set_code(call->error, AMQP_FRAME_ERROR, "unknown frame type %u", frame->type);
    }
}

/* What has begun is let in during a memory alarm, since that is how its memory is freed. */
static bool may_finish(struct connection *connection)
{
    return connection->unfinished_body_bytes + connection->transaction_bytes > 0 &&
           flow_lets_finish(connection->broker, connection);
}

/* Returns false if the frame has to wait. */
static bool handle_frame(struct connection *connection, const struct amqp_frame *frame)
{
    if (connection->state == CONNECTION_AWAITS_CLOSE_OK) {
        receive_while_closing(connection, frame);
        return true;
    }
    struct channel *channel = channel_find(connection, frame->channel);
    if (channel && channel_is_held(channel)) {
        if (channel->transaction && client_is_held(connection->broker, &connection->client))
            connection->blocked_reason = BACKLOG_QUOTA_REASON;
        return false;
    }
    if (channel && channel->is_closing) {
        channel_receive_while_closing(channel, frame);
        return true;
    }
    if (connection->broker->flow.memory_reason && channel && frame->type == AMQP_FRAME_HEADER &&
        !may_finish(connection)) {
        connection_await_flow(connection, connection->broker->flow.memory_reason);
        return false;
    }
    struct error error;
    struct call call = {.connection = connection, .channel = channel, .error = &error};
    if (!receive_frame(&call, frame))
        call_report_failure(&call);
    return true;
}

/* Returns false, having taken nothing, unless a whole message is next and nothing stands in its
 * way. */
static bool handle_whole_publish(struct connection *connection, struct reader *input)
{
    struct reader rest = *input;
    struct whole_publish whole;
    if (connection->state != CONNECTION_OPEN || connection->broker->flow.memory_reason ||
        !whole_publish_read(&rest, connection->frame_max_bytes, &whole))
        return false;
    struct channel *channel = channel_find(connection, whole.channel);
    if (!channel || channel_is_held(channel) || channel->is_closing ||
        channel->incoming.stage != INCOMING_NOTHING)
        return false;
    *input = rest;
    struct error error;
    struct call call = {connection, channel, whole.channel, AMQP_BASIC_PUBLISH, .error = &error};
    if (!publishing_receive_whole(&call, &whole))
        call_report_failure(&call);
    return true;
}

/* There is no finding the next frame after this, so no answer is awaited. */
static void lose_framing(struct connection *connection, enum amqp_frame_status status,
                         const struct amqp_frame *frame)
{
    struct error error;
    if (status == AMQP_FRAME_TOO_LARGE)
        error_format(&error, AMQP_FRAME_ERROR,
                     "frame of type %u has %zu bytes, and frame_max is %u", frame->type,
                     frame->payload.size, connection->frame_max_bytes);
    else
        error_format(&error, AMQP_FRAME_ERROR, "frame of type %u has an invalid end marker",
                     frame->type);
    connection_fail(connection, &error, AMQP_NO_METHOD);
    connection_end(connection);
}

/* Returns false if the input must pause. */
static bool receive_frames(struct connection *connection, struct reader *input)
{
    while (connection->state != CONNECTION_ENDED) {
        if (waiter_is_waiting(&connection->relief) || login_is_pending(&connection->login))
            return false;
        if (connection_has_reply_backlog(connection)) {
            connection->transport->wants_sent_calls = true;
            return false;
        }
        if (handle_whole_publish(connection, input))
            continue;
        /* Like RabbitMQ, we let a payload be as large as a whole frame should be. */
        struct reader rest = *input;
        struct amqp_frame frame;
        enum amqp_frame_status status = amqp_frame_read(&rest, connection->frame_max_bytes, &frame);
        if (status == AMQP_FRAME_INCOMPLETE)
            break;
        if (status != AMQP_FRAME_COMPLETE)
            lose_framing(connection, status, &frame);
        else if (!handle_frame(connection, &frame))
            return false;
        *input = rest;
    }
    return true;
}

static void retry_deferred(struct channel *channel)
{
    struct error error;
    bool is_commit = channel->transaction != NULL;
    struct call call = {channel->connection, channel, channel->number,
                        is_commit ? AMQP_TX_COMMIT : AMQP_BASIC_PUBLISH, .error = &error};
    channel->connection->deferred_channel = NULL;
    if (!(is_commit ? transaction_commit(&call) : publishing_finish(&call)))
        call_report_failure(&call);
}

static void count_before_login(struct connection *connection, size_t size)
{
    connection->bytes_before_login += size;
    if (connection->bytes_before_login <= BEFORE_LOGIN_MAX_BYTES)
        return;
    struct error error;
    error_format(&error, AMQP_NOT_ALLOWED, "more than %d bytes came before the login",
                 BEFORE_LOGIN_MAX_BYTES);
    connection_fail(connection, &error, AMQP_NO_METHOD);
    connection_end(connection);
}

static size_t receive(struct session *session, struct slice bytes)
{
    struct connection *connection = connection_of(session);
    struct reader input = reader_of(bytes);
    if (connection->state == CONNECTION_AWAITS_HEADER && !handshake_greet(connection, &input))
        return 0;
    if (!waiter_is_waiting(&connection->relief)) {
        connection->blocked_reason = NULL;
        if (connection->deferred_channel)
            retry_deferred(connection->deferred_channel);
    }
    connection->transport->is_paused = !receive_frames(connection, &input);
    if (connection->state == CONNECTION_AWAITS_START_OK)
        count_before_login(connection, bytes.size - input.left);
    announce_blocking(connection);
    while (!list_is_empty(&connection->confirming_channels))
        confirms_send(LIST_FIRST(&connection->confirming_channels, struct channel, confirms.link));
    return bytes.size - input.left;
}

static void on_sent(struct session *session)
{
    struct connection *connection = connection_of(session);
    if (output_size(&connection->transport->output) > DELIVERY_BACKLOG_MAX_BYTES / 2 &&
        (!connection->transport->is_paused || connection_has_reply_backlog(connection)))
        return;
    connection->transport->wants_sent_calls = false;
    starved_wake(&connection->starved_consumers);
    if (connection->transport->is_paused)
        transport_resume(connection->transport);
}

void connection_review(struct connection *connection)
{
    if (connection->state != CONNECTION_OPEN)
        return;
    for (size_t i = 0; i < channel_slots_count(&connection->channels); i++)
        consuming_review(channel_slots_at(&connection->channels, i)->channel);
    access_review_bindings(&connection->client);
}

void connection_set_open(struct connection *connection, struct vhost *vhost)
{
    connection->state = CONNECTION_OPEN;
    client_init(&connection->client, vhost, &connection->login);
    describing_begin(connection);
    transport_set_timer(connection->transport, 0);
    heartbeats_keep(connection);
}

static void on_timer(struct session *session)
{
    struct connection *connection = connection_of(session);
    if (connection->state == CONNECTION_OPEN) {
        heartbeats_keep(connection);
        return;
    }
    if (login_is_pending(&connection->login)) {
        login_time_out(&connection->login);
        return;
    }
    if (connection->state < CONNECTION_OPEN)
        log_warn(connection->broker->logger,
                 "closing the connection from %s: no handshake within %d s",
                 connection->transport->peer, HANDSHAKE_TIMEOUT_MS / 1000);
    connection_end(connection);
}

static void on_stop(struct session *session)
{
    struct connection *connection = connection_of(session);
    struct error error;
    error_format(&error, AMQP_CONNECTION_FORCED,
                 "broker forced connection closure with reason 'shutdown'");
    if (connection->state == CONNECTION_AWAITS_HEADER)
        connection_end(connection);
    else
        connection_fail(connection, &error, AMQP_NO_METHOD);
}

static void free_session(struct session *session)
{
    struct connection *connection = connection_of(session);
    connection_end(connection);
    free(connection);
}

static void on_relief(struct waiter *waiter)
{
    transport_resume(CONTAINER_OF(waiter, struct connection, relief)->transport);
}

struct session *amqp_session_open(struct protocol *protocol, struct transport *transport)
{
    static const struct session_calls calls = {receive, on_sent, on_timer, on_stop, free_session};
    const struct amqp_service *service = CONTAINER_OF(protocol, struct amqp_service, protocol);
    struct connection *connection = memory_alloc(sizeof *connection);
    *connection = (struct connection){
        .session = {&calls},
        .service = service,
        .broker = service->broker,
        .transport = transport,
        .frame_max_bytes = HANDSHAKE_FRAME_MAX_BYTES,
    };
    list_init(&connection->confirming_channels);
    starved_init(&connection->starved_consumers);
    waiter_init(&connection->relief, on_relief);
    transport_set_timer(connection->transport,
                        service->broker->clock->now_ms + HANDSHAKE_TIMEOUT_MS);
    return &connection->session;
}
