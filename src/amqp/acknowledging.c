#include "amqp/acknowledging.h"

#include <inttypes.h>

#include "amqp/consuming.h"

enum {
    MULTIPLE = 1,
    NACK_REQUEUE = 2,
    REQUEUE = 1, /* where it is the only flag */
};

void acknowledging_await(struct channel *channel, struct consumer *consumer,
                         struct delivery *delivery)
{
    delivery_trim(delivery);
    unacked_add(&channel->unacked,
                &(struct unacked_item){channel->last_delivery_tag, consumer, *delivery});
}

/* Those that wait for the channel's credit come before the consumer that gave it back. */
static void conclude(struct channel *channel, struct unacked_item *item, delivery_outcome *end)
{
    starved_wake(&channel->starved_consumers);
    if (item->delivery.lane->queue->cursor)
        end = delivery_settle; /* on a stream, any answer only gives credit */
    end(&item->delivery);
    if (item->consumer)
        consuming_note_answer(item->consumer);
}

static void conclude_up_to(struct channel *channel, uint64_t last_tag, delivery_outcome *end)
{
    for (struct unacked_item item; unacked_take_oldest(&channel->unacked, last_tag, &item);)
        conclude(channel, &item, end);
}

void acknowledging_end(struct channel *channel)
{
    conclude_up_to(channel, UINT64_MAX, delivery_requeue);
    unacked_free(&channel->unacked);
}

static bool answer(struct call *call, uint64_t tag, bool is_multiple, delivery_outcome *end)
{
    struct channel *channel = call->channel;
    if (!call_is_sound(call))
        return false;
    bool is_everything = is_multiple && tag == 0;
    if (!is_everything && !unacked_has(&channel->unacked, tag))
        return error_set_code(call->error, AMQP_PRECONDITION_FAILED,
                              "unknown delivery tag %" PRIu64, tag);
    if (is_multiple) {
        conclude_up_to(channel, is_everything ? channel->last_delivery_tag : tag, end);
    } else {
        struct unacked_item item = unacked_take(&channel->unacked, tag);
        conclude(channel, &item, end);
    }
    return true;
}

bool on_basic_ack(struct call *call)
{
    uint64_t tag = read_be64(&call->fields);
    uint8_t flags = read_u8(&call->fields);
    return answer(call, tag, flags & MULTIPLE, delivery_settle);
}

bool on_basic_nack(struct call *call)
{
    uint64_t tag = read_be64(&call->fields);
    uint8_t flags = read_u8(&call->fields);
    return answer(call, tag, flags & MULTIPLE,
                  flags & NACK_REQUEUE ? delivery_requeue : delivery_reject);
}

bool on_basic_reject(struct call *call)
{
    uint64_t tag = read_be64(&call->fields);
    uint8_t flags = read_u8(&call->fields);
    return answer(call, tag, false, flags & REQUEUE ? delivery_requeue : delivery_reject);
}

bool on_basic_recover(struct call *call)
{
    bool must_requeue = read_u8(&call->fields) & REQUEUE;
    if (!call_is_sound(call))
        return false;
    if (!must_requeue)
        return error_set_code(call->error, AMQP_NOT_IMPLEMENTED, "requeue=false");
    conclude_up_to(call->channel, UINT64_MAX, delivery_requeue);
    if (call->method == AMQP_BASIC_RECOVER)
        amqp_put_method(connection_output(call->connection), call->channel_number,
                        AMQP_BASIC_RECOVER_OK);
    return true;
}
