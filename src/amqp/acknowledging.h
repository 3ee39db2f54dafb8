/* Delivery tags, and the client's answers to them. */
#pragma once

#include "amqp/channel.h"

/* Keeps the delivery that was sent last, until it is answered. `consumer` is NULL for a get. */
void acknowledging_await(struct channel *channel, struct consumer *consumer,
                         struct delivery *delivery);
/* For one whose answer was rolled back. Its time-out starts again. */
void acknowledging_await_again(struct channel *channel, const struct unacked_item *item);
/* Ends one that has left the unacknowledged, and gives back its credit. */
void acknowledging_conclude(struct channel *channel, struct unacked_item *item,
                            delivery_outcome *end);
/* With those whose answers wait for a commit. */
size_t acknowledging_count(const struct channel *channel);
/* Requeues all that is unanswered. */
void acknowledging_end(struct channel *channel);

bool on_basic_ack(struct call *call);
bool on_basic_nack(struct call *call);
bool on_basic_reject(struct call *call);
/* And basic.recover-async. */
bool on_basic_recover(struct call *call);
