/* A connection and its channels, as the roster shows them. */
#pragma once

#include "amqp/connection.h"

/* Once it is open. */
void describing_begin(struct connection *connection);
