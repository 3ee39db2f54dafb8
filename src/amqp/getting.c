#include "amqp/getting.h"

#include "amqp/acknowledging.h"
#include "amqp/consuming.h"
#include "amqp/delivering.h"

void getting_abandon(struct channel *channel)
{
    if (channel->getting_from)
        queue_unref(channel->getting_from);
    channel->getting_from = NULL;
}

static void send_message(struct channel *channel, struct delivery *delivery)
{
    put_delivery(channel, NULL, delivery);
    if (channel->get_needs_ack)
        acknowledging_await(channel, NULL, delivery);
    else
        delivery_settle_no_ack(delivery);
}

static void send_empty(struct channel *channel)
{
    struct buffer *out = connection_output(channel->connection);
    size_t start = amqp_method_begin(out, channel->number, AMQP_BASIC_GET_EMPTY);
    put_short_string(out, SLICE(""));
    amqp_method_end(out, start);
}

static bool attempt(struct channel *channel, struct error *error)
{
    struct queue *queue = channel->getting_from;
    struct delivery delivery;
    switch (queue_take(queue, &delivery)) {
    case TAKE_DONE:
        send_message(channel, &delivery);
        break;
    case TAKE_EMPTY:
        send_empty(channel);
        break;
    case TAKE_LATER:
        queue_await_message(queue, &channel->hold);
        return true;
    case TAKE_UNREADABLE:
        return error_set_code(error, AMQP_INTERNAL_ERROR,
                              "the next message of " RESOURCE_FORMAT
                              " can't be read from disk; see the broker's log",
                              QUEUE_ARGS(queue));
    }
    getting_abandon(channel);
    return true;
}

static void on_message_read(struct waiter *waiter)
{
    struct channel *channel = CONTAINER_OF(waiter, struct channel, hold);
    struct connection *connection = channel->connection;
    struct error error;
    if (attempt(channel, &error))
        transport_resume(connection->transport);
    else
        connection_fail(connection, &error, AMQP_BASIC_GET);
}

bool on_basic_get(struct call *call)
{
    struct channel *channel = call->channel;
    call_skip_ticket(call);
    struct slice name = call_read_text(call);
    channel->get_needs_ack = !(read_u8(&call->fields) & 1);
    struct queue *queue = call_is_sound(call) ? channel_find_queue(call, name) : NULL;
    if (!queue || !check_not_stream(call, queue, "basic.get"))
        return false;
    if (channel->get_needs_ack && acknowledging_count(channel) >= UNACKED_MAX)
        return error_set_code(call->error, AMQP_PRECONDITION_FAILED,
                              "this channel has %d unacknowledged messages, which is the limit",
                              UNACKED_MAX);
    channel->getting_from = queue_ref(queue);
    channel->hold.wake = on_message_read;
    return attempt(channel, call->error);
}
