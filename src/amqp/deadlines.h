/* x-consumer-timeout: a channel whose delivery stays unanswered for that long is closed. */
#pragma once

#include "amqp/channel.h"

void deadlines_add(struct channel *channel, uint64_t tag, uint64_t timeout_ms);
void deadlines_end(struct channel *channel);
