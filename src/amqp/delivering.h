/* What basic.deliver and basic.get-ok have in common. */
#pragma once

#include "amqp/channel.h"

/* The fields from the tag to the routing key. It gives the delivery the channel's next tag. */
void put_delivery_fields(struct buffer *out, struct channel *channel,
                         const struct delivery *delivery);
void put_delivery_content(struct channel *channel, const struct delivery *delivery);
