/* Consumers: starting and cancelling them, what limits them, and their deliveries. */
#pragma once

#include "amqp/call.h"

enum {
    UNACKED_MAX = 1000000, /* on one channel, whatever its prefetch */
    CONSUMERS_MAX = 65535, /* on one connection */
};

bool on_basic_qos(struct call *call);
bool on_basic_consume(struct call *call);
bool on_basic_cancel(struct call *call);

/* Gives back the credit that a delivery to `consumer` took. */
void consuming_note_answer(struct consumer *consumer);
/* Cancels the consumers that may no longer read; or if the client would not be told, fails it. */
void consuming_review(struct channel *channel);
/* Stops all of a channel's consumers. */
void consuming_end(struct channel *channel);
