#include "amqp/methods.h"

#include "amqp/acknowledging.h"
#include "amqp/channel.h"
#include "amqp/consuming.h"
#include "amqp/getting.h"
#include "amqp/handshake.h"
#include "amqp/publishing.h"
#include "amqp/topology.h"
#include "amqp/transaction.h"

/* Clients from the days of AMQP 0-8 still ask for a ticket. */
static bool on_access_request(struct call *call)
{
    call_read_text(call);
    read_u8(&call->fields);
    if (!call_is_sound(call))
        return false;
    struct buffer *out = connection_output(call->connection);
    size_t start = amqp_method_begin(out, call->channel_number, AMQP_ACCESS_REQUEST_OK);
    put_be16(out, 1);
    amqp_method_end(out, start);
    return true;
}

static const struct {
    enum amqp_method method;
    enum connection_state state;
    bool (*handle)(struct call *call);
} connection_methods[] = {
    {AMQP_CONNECTION_START_OK, CONNECTION_AWAITS_START_OK, on_connection_start_ok},
    {AMQP_CONNECTION_TUNE_OK, CONNECTION_AWAITS_TUNE_OK, on_connection_tune_ok},
    {AMQP_CONNECTION_OPEN, CONNECTION_AWAITS_OPEN, on_connection_open},
    {AMQP_CONNECTION_UPDATE_SECRET, CONNECTION_OPEN, on_connection_update_secret},
};

/* The most frequent come first. */
static const struct {
    enum amqp_method method;
    bool (*handle)(struct call *call);
} channel_methods[] = {
    {AMQP_BASIC_PUBLISH, on_basic_publish},
    {AMQP_BASIC_ACK, on_basic_ack},
    {AMQP_BASIC_NACK, on_basic_nack},
    {AMQP_BASIC_REJECT, on_basic_reject},
    {AMQP_BASIC_GET, on_basic_get},
    {AMQP_BASIC_CONSUME, on_basic_consume},
    {AMQP_BASIC_CANCEL, on_basic_cancel},
    {AMQP_BASIC_QOS, on_basic_qos},
    {AMQP_BASIC_RECOVER, on_basic_recover},
    {AMQP_BASIC_RECOVER_ASYNC, on_basic_recover},
    {AMQP_QUEUE_DECLARE, on_queue_declare},
    {AMQP_QUEUE_BIND, on_queue_bind},
    {AMQP_QUEUE_UNBIND, on_queue_unbind},
    {AMQP_QUEUE_PURGE, on_queue_purge},
    {AMQP_QUEUE_DELETE, on_queue_delete},
    {AMQP_EXCHANGE_DECLARE, on_exchange_declare},
    {AMQP_EXCHANGE_DELETE, on_exchange_delete},
    {AMQP_EXCHANGE_BIND, on_exchange_bind},
    {AMQP_EXCHANGE_UNBIND, on_exchange_unbind},
    {AMQP_CONFIRM_SELECT, on_confirm_select},
    {AMQP_CHANNEL_CLOSE, on_channel_close},
    {AMQP_CHANNEL_FLOW, on_channel_flow},
    {AMQP_CHANNEL_OPEN, on_channel_open},
    {AMQP_ACCESS_REQUEST, on_access_request},
    {AMQP_TX_SELECT, on_tx_select},
    {AMQP_TX_COMMIT, on_tx_commit},
    {AMQP_TX_ROLLBACK, on_tx_rollback},
};

static bool dispatch_to_connection(struct call *call)
{
    enum connection_state state = call->connection->state;
    if (call->channel_number == 0 && call->method == AMQP_CONNECTION_CLOSE)
        return on_connection_close(call);
    for (size_t i = 0; i < COUNT_OF(connection_methods) && call->channel_number == 0; i++)
        if (connection_methods[i].method == call->method && connection_methods[i].state == state)
            return connection_methods[i].handle(call);
    return error_set_code(call->error, AMQP_CHANNEL_ERROR,
                          "unexpected method in connection state %s",
                          state == CONNECTION_OPEN ? "running" : "handshake");
}

static bool dispatch_to_unopened_channel(struct call *call)
{
    if (call->method == AMQP_CHANNEL_OPEN)
        return on_channel_open(call);
    /* When both sides close a channel at once, this comes after it is gone. */
    return call->method == AMQP_CHANNEL_CLOSE_OK ||
           error_set_code(call->error, AMQP_CHANNEL_ERROR, "expected 'channel.open'");
}

bool methods_dispatch(struct call *call, const struct amqp_frame *frame)
{
    call->channel_number = frame->channel;
    call->fields = reader_of(frame->payload);
    call->method = read_be32(&call->fields);
    if (call->fields.failed)
        return error_set_code(call->error, AMQP_FRAME_ERROR, "a method frame names no method");
    if (frame->channel == 0 || call->connection->state != CONNECTION_OPEN)
        return dispatch_to_connection(call);
    if (!call->channel)
        return dispatch_to_unopened_channel(call);
    if (call->channel->incoming.stage != INCOMING_NOTHING)
        return publishing_report_gap(call);

    if (call->method != AMQP_BASIC_PUBLISH)
        confirms_send(call->channel);
    for (size_t i = 0; i < COUNT_OF(channel_methods); i++)
        if (channel_methods[i].method == call->method)
            return channel_methods[i].handle(call);
    return error_set_code(call->error, AMQP_COMMAND_INVALID, "unimplemented method");
}
