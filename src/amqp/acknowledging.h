/* Delivery tags, and the client's answers to them. */
#pragma once

#include "amqp/channel.h"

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
