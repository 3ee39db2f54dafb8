/* A connection as the roster shows it: like RabbitMQ's, with one channel for its subscriptions. */
#pragma once

#include "stomp/connection.h"

/* Once it is open. */
void stomp_describing_begin(struct stomp_connection *connection);
void stomp_describing_end(struct stomp_connection *connection);
