/* The frames that take a message to a client. */
#pragma once

#include "amqp/channel.h"

/* basic.deliver, or without a `consumer_tag`, basic.get-ok, and the content. It gives the delivery
 * the channel's next tag. */
void put_delivery(struct channel *channel, const struct slice *consumer_tag,
                  const struct delivery *delivery);
/* The usual case of that: basic.deliver of a message as it is, with its body copied into one frame.
 * Returns false, having done nothing, if the message is not that simple. */
bool put_small_delivery(struct channel *channel, struct slice consumer_tag,
                        const struct message *message, bool is_redelivery);
/* The header and body frames that follow a method. */
void put_content(struct channel *channel, struct message *message, struct slice properties);
