/* What basic.deliver and basic.get-ok have in common. */
#pragma once

#include "amqp/channel.h"

/* basic.deliver, or without a `consumer_tag`, basic.get-ok. It gives the delivery the channel's
 * next tag. */
void put_delivery_method(struct channel *channel, const struct slice *consumer_tag,
                         const struct delivery *delivery);
void put_delivery_content(struct channel *channel, const struct delivery *delivery);
