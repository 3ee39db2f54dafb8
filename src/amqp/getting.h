/* basic.get. If the next message is on disk, the channel is held until it has been read. */
#pragma once

#include "amqp/call.h"

bool on_basic_get(struct call *call);
/* Forgets a get that is waiting. */
void getting_abandon(struct channel *channel);
