/* Sending heart-beats, and noticing that the client's have stopped. */
#pragma once

#include "stomp/connection.h"

/* Sends one if it is due, and sets the transport's timer for the next call. Fails the connection if
 * the client has been silent for too long. */
void stomp_heartbeats_keep(struct stomp_connection *connection);
