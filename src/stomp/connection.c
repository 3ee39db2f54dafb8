#include "stomp/connection.h"

#include <inttypes.h>

#include "stomp/acknowledging.h"
#include "stomp/describing.h"
#include "stomp/handshake.h"
#include "stomp/heartbeats.h"
#include "stomp/inbox.h"
#include "stomp/request.h"
#include "stomp/sending.h"
#include "stomp/subscribing.h"
#include "stomp/subscription.h"
#include "stomp/transaction.h"

enum {
    CONNECT_TIMEOUT_MS = 10000,
    /* A client that asks for receipts and doesn't read them is made to wait. */
    RECEIPT_BACKLOG_MAX_BYTES = 8 * MIB,
};

static struct stomp_connection *connection_of(struct session *session)
{
    return CONTAINER_OF(session, struct stomp_connection, session);
}

void stomp_await_flow(struct stomp_connection *connection, const char *reason)
{
    connection->blocked_reason = reason;
    waiter_join(&connection->relief, &connection->broker->flow.waiters);
}

static void note_blocking(struct stomp_connection *connection)
{
    struct transport *transport = connection->transport;

    transport->is_blocked =
        connection->blocked_reason || (receipts_are_held(&connection->receipts) &&
                                       client_is_held(connection->broker, &connection->client));
    uint64_t probe_at_ms = connection->broker->clock->now_ms + BLOCKED_PROBE_MS;
    if (connection->blocked_reason &&
        (transport->timer_ms == 0 || transport->timer_ms > probe_at_ms))
        transport_set_timer(transport, probe_at_ms);
}

void stomp_connection_note_receipts(struct stomp_connection *connection)
{
    note_blocking(connection);
    operation_note_receipts(connection);
    if (connection->state == STOMP_ENDING && !receipts_are_held(&connection->receipts))
        connection->transport->is_closing = true;
    starved_wake(&connection->starved_by_output);
    transport_resume(connection->transport);
}

/* Lets go of everything in the broker. The socket closes once the last receipt is out. */
static void end(struct stomp_connection *connection)
{
    bool was_open = connection->state == STOMP_OPEN;
    connection->state = STOMP_ENDING;
    if (was_open) {
        stomp_transactions_end(connection);
        stomp_requests_end(connection);
        stomp_subscriptions_end(connection);
        stomp_inboxes_end(connection);
        stomp_describing_end(connection);
        client_leave(&connection->client);
        log_debug(connection->broker->logger, "STOMP connection from %s closed",
                  connection->transport->peer);
    }
    login_end(&connection->login);
    waiter_cancel(&connection->relief);
    connection->blocked_reason = NULL;
    timer_stop(&connection->broker->timers, &connection->failure_timer);
    transport_set_timer(connection->transport, 0);
    stomp_connection_note_receipts(connection);
}

void stomp_connection_fail(struct stomp_connection *connection, const struct error *error,
                           const struct slice *receipt)
{
    if (connection->state == STOMP_ENDING)
        return;
    operation_fail(connection);
    if (error->code != STOMP_SHUTTING_DOWN && error->code != STOMP_FORCED)
        log_warn(connection->broker->logger, "closing the STOMP connection from %s: %s: %s",
                 connection->transport->peer, stomp_error_title(error), error->message);

    stomp_put_error(receipts_place_after(connection, 0), connection->parser.version, error,
                    receipt);
    receipts_end_frame(connection, 0);
    end(connection);
}

static void on_failure_due(struct timer *timer)
{
    struct stomp_connection *connection =
        CONTAINER_OF(timer, struct stomp_connection, failure_timer);
    stomp_connection_fail(connection, connection->pending_failure, NULL);
}

void stomp_connection_fail_soon(struct stomp_connection *connection, const struct error *error)
{
    if (connection->state != STOMP_OPEN || connection->pending_failure)
        return;
    connection->pending_failure = memory_alloc(sizeof *error);
    *connection->pending_failure = *error;
    timer_start(&connection->broker->timers, &connection->failure_timer, 0);
}

static bool on_disconnect(const struct stomp_call *call)
{
    (void)call;
    return true;
}

/* The most frequent come first. */
static const struct command {
    struct slice name;
    bool (*handle)(const struct stomp_call *call);
    enum stomp_operation operation;
} commands[] = {
    {SLICE_INIT("SEND"), stomp_on_send, OPERATION_SEND},
    {SLICE_INIT("ACK"), stomp_on_ack, OPERATION_ACK},
    {SLICE_INIT("NACK"), stomp_on_nack, OPERATION_NACK},
    {SLICE_INIT("BEGIN"), stomp_on_begin, OPERATION_BEGIN},
    {SLICE_INIT("COMMIT"), stomp_on_commit, OPERATION_COMMIT},
    {SLICE_INIT("ABORT"), stomp_on_abort, OPERATION_ABORT},
    {SLICE_INIT("SUBSCRIBE"), stomp_on_subscribe, OPERATION_SUBSCRIBE},
    {SLICE_INIT("UNSUBSCRIBE"), stomp_on_unsubscribe, OPERATION_UNSUBSCRIBE},
    {SLICE_INIT("CONNECT"), stomp_on_connect, OPERATION_CONNECT},
    {SLICE_INIT("STOMP"), stomp_on_connect, OPERATION_CONNECT},
    {SLICE_INIT("DISCONNECT"), on_disconnect, OPERATION_DISCONNECT},
};

static const struct command *find_command(const struct stomp_call *call)
{
    struct slice name = call->frame->command;
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++) {
        if (!slice_equals(command->name, name))
            continue;
        bool is_open = call->connection->state == STOMP_OPEN;
        if (is_open != (command->handle == stomp_on_connect))
            return command;
        error_format(call->error, STOMP_OUT_OF_TURN, "%s",
                     is_open ? "this connection has logged in already"
                             : "You must log in using CONNECT first");
        return NULL;
    }
    /* A frame whose line ends are wrong may have its passcode in this line. */
    struct reader line = reader_of(name);
    struct slice word = read_until(&line, SLICE(":"));
    error_format(call->error, STOMP_UNKNOWN_COMMAND, "there is no command '%.*s%s'",
                 SLICE_ARGS(word), line.left > 0 ? ":..." : "");
    return NULL;
}

static void send_receipt(struct stomp_connection *connection, struct slice receipt)
{
    struct buffer *out = receipts_place_after(connection, connection->position);
    size_t size_before = out->size;
    put_bytes(out, SLICE("RECEIPT\n"));
    stomp_put_header(out, connection->parser.version, SLICE("receipt-id"), receipt);
    stomp_put_body(out, SLICE(""));
    receipts_end_frame(connection, out->size - size_before);
}

static void conclude_frame(struct stomp_connection *connection, const struct slice *receipt)
{
    if (receipt)
        send_receipt(connection, *receipt);
    operation_succeed(connection, receipt != NULL);
}

static bool handle_frame(const struct stomp_call *call, const struct slice *receipt)
{
    struct stomp_connection *connection = call->connection;
    const struct command *command = find_command(call);
    operation_begin(connection, command ? command->operation : OPERATION_INVALID);
    if (!command || !command->handle(call))
        return false;
    if (connection->deferred) {
        connection->has_deferred_receipt = receipt != NULL;
        put_bytes(&connection->deferred_receipt, receipt ? *receipt : SLICE(""));
    } else if (command->handle != stomp_on_connect) {
        if (receipt && command->handle != stomp_on_send && command->handle != stomp_on_subscribe)
            stomp_commit_answers(connection);
        conclude_frame(connection, receipt);
    }
    if (command->handle == on_disconnect)
        end(connection);
    return true;
}

static void retry_deferred(struct stomp_connection *connection)
{
    struct error error;
    struct slice text = buffer_slice(&connection->deferred_receipt);
    const struct slice *receipt = connection->has_deferred_receipt ? &text : NULL;
    if (!stomp_commit_deferred(&(struct stomp_call){connection, NULL, &error}))
        stomp_connection_fail(connection, &error, receipt);
    else if (!connection->deferred)
        conclude_frame(connection, receipt);
    if (!connection->deferred)
        buffer_free(&connection->deferred_receipt);
}

/* A frame or a transaction that has begun is let in, since that is how its memory is freed. */
static void heed_memory_alarm(struct stomp_connection *connection, struct reader input)
{
    const char *reason = connection->broker->flow.memory_reason;
    if (reason && connection->state == STOMP_OPEN && !waiter_is_waiting(&connection->relief) &&
        stomp_is_about_to_parse(&connection->parser, input, SLICE("SEND")) &&
        (connection->transaction_bytes == 0 || !flow_lets_finish(connection->broker, connection)))
        stomp_await_flow(connection, reason);
}

static bool has_receipt_backlog(struct stomp_connection *connection)
{
    struct receipts *receipts = &connection->receipts;
    if (receipts->unread_bytes > RECEIPT_BACKLOG_MAX_BYTES)
        receipts->unread_bytes =
            MIN(receipts->unread_bytes,
                receipts->held.size + output_size(&connection->transport->output));
    return receipts->unread_bytes > RECEIPT_BACKLOG_MAX_BYTES;
}

static bool must_pause(struct stomp_connection *connection)
{
    return waiter_is_waiting(&connection->relief) || has_receipt_backlog(connection) ||
           login_is_pending(&connection->login);
}

static void receive_frames(struct stomp_connection *connection, struct reader *input)
{
    struct stomp_frame frame;
    struct error error;
    const struct stomp_call call = {connection, &frame, &error};
    while (connection->state != STOMP_ENDING) {
        heed_memory_alarm(connection, *input);
        if (must_pause(connection)) {
            connection->transport->is_paused = true;
            connection->transport->wants_sent_calls = true;
            return;
        }
        enum stomp_parse_result result = stomp_parse(&connection->parser, input, &frame, &error);
        if (result == STOMP_INCOMPLETE)
            return;
        const struct slice *receipt = stomp_header(&frame, SLICE("receipt"));
        if (result == STOMP_FAILED)
            operation_begin(connection, OPERATION_INVALID);
        if (result == STOMP_FAILED || !handle_frame(&call, receipt))
            stomp_connection_fail(connection, &error, receipt);
        stomp_parser_end_frame(&connection->parser);
    }
    stomp_parser_free(&connection->parser);
    read_rest(input);
}

static void count_before_login(struct stomp_connection *connection, size_t size)
{
    connection->bytes_before_login += size;
    if (connection->bytes_before_login <= BEFORE_LOGIN_MAX_BYTES)
        return;
    struct error error;
    error_format(&error, STOMP_LIMIT_REACHED, "more than %d bytes came before the login",
                 BEFORE_LOGIN_MAX_BYTES);
    stomp_connection_fail(connection, &error, NULL);
}

static size_t receive(struct session *session, struct slice bytes)
{
    struct stomp_connection *connection = connection_of(session);
    struct reader input = reader_of(bytes);
    if (connection->deferred && !waiter_is_waiting(&connection->relief))
        retry_deferred(connection);
    receive_frames(connection, &input);
    if (connection->state == STOMP_AWAITS_CONNECT)
        count_before_login(connection, bytes.size - input.left);
    note_blocking(connection);
    return bytes.size - input.left;
}

static void on_sent(struct session *session)
{
    struct stomp_connection *connection = connection_of(session);
    struct transport *transport = connection->transport;
    if (transport->is_paused && !must_pause(connection))
        transport_resume(connection->transport);
    if (output_size(&transport->output) > DELIVERY_BACKLOG_MAX_BYTES / 2)
        return;
    transport->wants_sent_calls = transport->is_paused;
    starved_wake(&connection->starved_by_output);
}

void stomp_connection_set_open(struct stomp_connection *connection, struct vhost *vhost)
{
    connection->state = STOMP_OPEN;
    connection->parser.body_max_bytes = connection->service->config->max_body_size_bytes;
    client_init(&connection->client, vhost, &connection->login);
    stomp_describing_begin(connection);
    operation_succeed(connection, false);
    stomp_heartbeats_keep(connection);
}

static void on_timer(struct session *session)
{
    struct stomp_connection *connection = connection_of(session);
    if (connection->state == STOMP_OPEN) {
        stomp_heartbeats_keep(connection);
        return;
    }
    if (login_is_pending(&connection->login)) {
        login_time_out(&connection->login);
        return;
    }
    struct error error;
    error_format(&error, STOMP_TIMED_OUT, "no CONNECT came within %d s", CONNECT_TIMEOUT_MS / 1000);
    stomp_connection_fail(connection, &error, NULL);
}

static void on_stop(struct session *session)
{
    struct error error;
    error_format(&error, STOMP_SHUTTING_DOWN, "the broker is stopping");
    stomp_connection_fail(connection_of(session), &error, NULL);
}

static void free_session(struct session *session)
{
    struct stomp_connection *connection = connection_of(session);
    end(connection);
    if (connection->is_counted)
        connection->service->connection_count--;
    receipts_free(&connection->receipts);
    stomp_parser_free(&connection->parser);
    buffer_free(&connection->client_id);
    buffer_free(&connection->deferred_receipt);
    free(connection->pending_failure);
    free(connection->greeting);
    free(connection);
}

static void on_relief(struct waiter *waiter)
{
    struct stomp_connection *connection = CONTAINER_OF(waiter, struct stomp_connection, relief);
    connection->blocked_reason = NULL;
    transport_resume(connection->transport);
}

static void admit(struct stomp_connection *connection)
{
    struct stomp_service *service = connection->service;
    uint64_t limit = service->config->max_connections;
    const char *refusal = connection->transport->refusal;
    connection->is_counted = !refusal && (limit == 0 || service->connection_count < limit);
    if (connection->is_counted) {
        service->connection_count++;
        transport_set_timer(connection->transport,
                            connection->broker->clock->now_ms + CONNECT_TIMEOUT_MS);
        return;
    }
    struct error error;
    if (refusal)
        error_format(&error, STOMP_TOO_MANY_CONNECTIONS, "%s", refusal);
    else
        error_format(&error, STOMP_TOO_MANY_CONNECTIONS, "stomp.max_connections is %" PRIu64,
                     limit);
    stomp_connection_fail(connection, &error, NULL);
}

struct session *stomp_session_open(struct protocol *protocol, struct transport *transport)
{
    static const struct session_calls calls = {receive, on_sent, on_timer, on_stop, free_session};
    struct stomp_service *service = CONTAINER_OF(protocol, struct stomp_service, protocol);
    struct stomp_connection *connection = memory_alloc(sizeof *connection);
    *connection = (struct stomp_connection){
        .session = {&calls},
        .service = service,
        .broker = service->broker,
        .transport = transport,
        /* Until it has logged in, a peer gets no room for a real body. */
        .parser = {.body_max_bytes =
                       MIN(service->config->max_body_size_bytes, (uint64_t)STOMP_HEAD_MAX_BYTES),
                   .unescaped = &service->unescaped},
        .failure_timer.fire = on_failure_due,
    };
    receipts_init(&connection->receipts);
    waiter_init(&connection->relief, on_relief);
    list_init(&connection->subscriptions);
    list_init(&connection->requests);
    starved_init(&connection->starved_by_output);
    starved_init(&connection->starved_by_unacked);
    admit(connection);
    return &connection->session;
}
