/* Sending heartbeats, and noticing that the client's have stopped. */
#pragma once

#include "amqp/connection.h"

/* Sends one if it is due, and sets the transport's timer for the next call. Ends the connection if
 * the client has been silent for too long. */
void heartbeats_keep(struct connection *connection);
