#include "amqp/channel.h"

#include "broker/access.h"

#include "amqp/acknowledging.h"
#include "amqp/consuming.h"
#include "amqp/deadlines.h"
#include "amqp/getting.h"
#include "amqp/publishing.h"
#include "amqp/transaction.h"

struct channel *channel_find_slowly(struct connection *connection, uint16_t number)
{
    size_t index = channel_slots_search(&connection->channels, number);
    if (index == channel_slots_count(&connection->channels))
        return NULL;
    const struct channel_slot *slot = channel_slots_at(&connection->channels, index);
    return slot->number == number ? connection->recent_channel = slot->channel : NULL;
}

bool on_channel_open(struct call *call)
{
    struct connection *connection = call->connection;
    call_read_text(call); /* reserved */
    if (!call_is_sound(call))
        return false;
    if (call->channel)
        return error_set_code(call->error, AMQP_CHANNEL_ERROR, "second 'channel.open' seen");
    if (channel_slots_count(&connection->channels) >= connection->channel_max) {
        call->method = AMQP_NO_METHOD;
        return error_set_code(
            call->error, AMQP_NOT_ALLOWED,
            "number of channels opened (%u) has reached the negotiated channel_max (%u)",
            connection->channel_max, connection->channel_max);
    }

    struct channel *channel = memory_zalloc(sizeof *channel);
    channel->connection = connection;
    channel->number = call->channel_number;
    confirms_init(&channel->confirms);
    list_init(&channel->subscriptions);
    starved_init(&channel->starved_consumers);
    waiter_init(&channel->hold, NULL);
    channel_slots_insert(&connection->channels,
                         channel_slots_search(&connection->channels, channel->number),
                         (struct channel_slot){channel->number, channel});
    roster_add_channel(&connection->entry, &channel->entry, channel->number, &channel->consumers);

    struct buffer *out = connection_output(connection);
    size_t start = amqp_method_begin(out, channel->number, AMQP_CHANNEL_OPEN_OK);
    put_long_string(out, SLICE(""));
    amqp_method_end(out, start);
    return true;
}

static void leave_broker(struct channel *channel)
{
    waiter_cancel(&channel->hold);
    buffer_free(&channel->held_reply);
    confirms_send(channel);
    confirms_free(&channel->confirms);
    publishing_reset(channel);
    getting_abandon(channel);
    transaction_end(channel);
    deadlines_end(channel);
    consuming_end(channel);
    acknowledging_end(channel);
}

void channel_free(struct channel *channel)
{
    struct connection *connection = channel->connection;
    leave_broker(channel);
    roster_remove_channel(&channel->entry);
    channel_slots_remove(&connection->channels,
                         channel_slots_search(&connection->channels, channel->number), 1);
    connection->recent_channel = NULL;
    free(channel);
}

void channel_fail(struct channel *channel, const struct error *error, uint32_t method)
{
    struct connection *connection = channel->connection;
    log_info(connection->broker->logger, "closing channel %u of %s: %s - %s", channel->number,
             connection->transport->peer, amqp_reply_name(reply_code_of(error)), error->message);
    leave_broker(channel);
    channel->is_closing = true;
    put_close(connection_output(connection), channel->number, error, method);
}

static void answer_close(struct channel *channel)
{
    struct connection *connection = channel->connection;
    uint16_t number = channel->number;
    channel_free(channel);
    amqp_put_method(connection_output(connection), number, AMQP_CHANNEL_CLOSE_OK);
}

void channel_receive_while_closing(struct channel *channel, const struct amqp_frame *frame)
{
    struct reader payload = reader_of(frame->payload);
    uint32_t method = frame->type == AMQP_FRAME_METHOD ? read_be32(&payload) : AMQP_NO_METHOD;
    if (method == AMQP_CHANNEL_CLOSE)
        answer_close(channel);
    else if (method == AMQP_CHANNEL_CLOSE_OK)
        channel_free(channel);
}

bool on_channel_close(struct call *call)
{
    answer_close(call->channel);
    return true;
}

bool on_channel_flow(struct call *call)
{
    bool is_active = read_u8(&call->fields) & 1;
    if (!call_is_sound(call))
        return false;
    if (!is_active)
        return error_set_code(call->error, AMQP_NOT_IMPLEMENTED, "active=false");
    struct buffer *out = connection_output(call->connection);
    size_t start = amqp_method_begin(out, call->channel_number, AMQP_CHANNEL_FLOW_OK);
    put_u8(out, 1);
    amqp_method_end(out, start);
    return true;
}

static void on_reply_committed(struct waiter *waiter)
{
    struct channel *channel = CONTAINER_OF(waiter, struct channel, hold);
    put_bytes(connection_output(channel->connection), buffer_slice(&channel->held_reply));
    buffer_free(&channel->held_reply);
    transport_resume(channel->connection->transport);
}

struct buffer *channel_reply_after(struct channel *channel, log_position position)
{
    struct broker *broker = channel->connection->broker;
    if (broker_has_committed(broker, position))
        return connection_output(channel->connection);
    channel->hold.wake = on_reply_committed;
    broker_await_commit(broker, &channel->hold, position);
    return &channel->held_reply;
}

static void on_publisher_committed(struct waiter *waiter)
{
    struct connection *connection = CONTAINER_OF(waiter, struct channel, hold)->connection;
    if (client_has_committed(connection->broker, &connection->client, waiter->position))
        on_reply_committed(waiter);
    else
        client_await_commit(connection->broker, &connection->client, waiter, waiter->position);
}

struct buffer *channel_confirm_after(struct channel *channel, log_position position)
{
    struct connection *connection = channel->connection;
    if (client_has_committed(connection->broker, &connection->client, position))
        return connection_output(connection);
    channel->hold.wake = on_publisher_committed;
    channel->hold.position = position;
    client_await_commit(connection->broker, &connection->client, &channel->hold, position);
    return &channel->held_reply;
}

bool channel_resolve_queue_name(const struct call *call, struct slice *name)
{
    if (name->size == 0)
        *name = name_slice(&call->channel->last_queue);
    return name->size > 0 ||
           error_set_code(call->error, AMQP_NOT_FOUND, "no previously declared queue");
}

struct queue *channel_find_queue(const struct call *call, struct slice name)
{
    return channel_resolve_queue_name(call, &name) &&
                   access_to_queue(&call->connection->client, RIGHT_READ, name, call->error)
               ? client_find_queue(&call->connection->client, name, call->error)
               : NULL;
}

bool check_not_stream(const struct call *call, const struct queue *queue, const char *request)
{
    return !queue->stream || error_set_code(call->error, AMQP_NOT_IMPLEMENTED,
                                            "%s not supported by stream queues " RESOURCE_FORMAT,
                                            request, QUEUE_ARGS(queue));
}
