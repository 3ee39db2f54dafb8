/* Delivery tags, and the client's answers to them. */
#pragma once

#include "amqp/channel.h"

/* What basic.deliver and basic.get-ok have in common. It gives the delivery the next tag. */
static inline void put_delivery_fields(struct buffer *out, struct channel *channel,
                                       const struct delivery *delivery)
{
    put_be64(out, ++channel->last_delivery_tag);
    put_u8(out, delivery->is_redelivery);
    put_short_string(out, message_exchange(delivery->entry.message));
    put_short_string(out, message_routing_key(delivery->entry.message));
}

/* Keeps the delivery that was sent last, until it is answered. `consumer` is NULL for a get. */
void acknowledging_await(struct channel *channel, struct consumer *consumer,
                         struct delivery *delivery);
/* Requeues all that is unanswered. */
void acknowledging_end(struct channel *channel);

bool on_basic_ack(struct call *call);
bool on_basic_nack(struct call *call);
bool on_basic_reject(struct call *call);
/* And basic.recover-async. */
bool on_basic_recover(struct call *call);
