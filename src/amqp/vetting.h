/* The properties that mean something to the broker, as a message comes in. */
#pragma once

#include "amqp/call.h"

/* Checks user_id and expiration. For direct reply-to it changes `*properties`, to bytes that it
 * puts in `rewritten`. */
bool vet_properties(const struct call *call, struct slice *properties, struct buffer *rewritten);
/* Checks CC and BCC, for a message that `has_directions`. */
bool vet_directions(const struct call *call, struct slice properties);
