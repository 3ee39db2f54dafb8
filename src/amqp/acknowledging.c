#include "amqp/acknowledging.h"

#include <inttypes.h>

#include "amqp/consuming.h"
#include "amqp/deadlines.h"
#include "amqp/transaction.h"

enum {
    MULTIPLE = 1,
    NACK_REQUEUE = 2,
    REQUEUE = 1, /* where it is the only flag */
};

static void set_deadline(struct channel *channel, const struct unacked_item *item)
{
    uint64_t timeout_ms = item->consumer ? item->consumer->timeout_ms : 0;
    if (timeout_ms == 0)
        timeout_ms = queue_consumer_timeout_ms(item->delivery.lane->queue);
    if (timeout_ms != UNLIMITED)
        deadlines_add(channel, item->tag, timeout_ms);
}

void acknowledging_await(struct channel *channel, struct consumer *consumer,
                         struct delivery *delivery)
{
    delivery_trim(delivery);
    struct unacked_item item = {channel->last_delivery_tag, consumer, *delivery};
    unacked_add(&channel->unacked, &item);
    set_deadline(channel, &item);
}

void acknowledging_await_again(struct channel *channel, const struct unacked_item *item)
{
    unacked_restore(&channel->unacked, item);
    set_deadline(channel, item);
}

size_t acknowledging_count(const struct channel *channel)
{
    return channel->unacked.count + transaction_outcome_count(channel);
}

/* Those that wait for the channel's credit come before the consumer that gave it back. */
void acknowledging_conclude(struct channel *channel, struct unacked_item *item,
                            delivery_outcome *end)
{
    starved_wake(&channel->starved_consumers);
    channel->acked_count += end == delivery_settle;
    if (item->delivery.lane->queue->cursor)
        end = delivery_settle; /* on a stream, any answer only gives credit */
    end(&item->delivery);
    if (item->consumer)
        consuming_note_answer(item->consumer);
}

static void requeue_all(struct channel *channel)
{
    for (struct unacked_item item; unacked_take_oldest(&channel->unacked, UINT64_MAX, &item);)
        acknowledging_conclude(channel, &item, delivery_requeue);
}

static void take_answer(struct channel *channel, struct unacked_item *item, delivery_outcome *end)
{
    if (channel->transaction)
        transaction_add_outcome(channel, item, end);
    else
        acknowledging_conclude(channel, item, end);
}

void acknowledging_end(struct channel *channel)
{
    requeue_all(channel);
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
    struct queue *rejecting =
        end == delivery_reject && !is_everything
            ? queue_ref(unacked_find(&channel->unacked, tag)->delivery.lane->queue)
            : NULL;
    if (is_multiple) {
        for (struct unacked_item item;
             unacked_take_oldest(&channel->unacked, is_everything ? UINT64_MAX : tag, &item);)
            take_answer(channel, &item, end);
    } else {
        struct unacked_item item = unacked_take(&channel->unacked, tag);
        take_answer(channel, &item, end);
    }
    if (rejecting)
        delivery_end_rejections(rejecting);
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
    requeue_all(call->channel);
    if (call->method == AMQP_BASIC_RECOVER)
        amqp_put_method(connection_output(call->connection), call->channel_number,
                        AMQP_BASIC_RECOVER_OK);
    return true;
}
