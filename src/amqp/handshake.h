/* The protocol header and the methods of the connection class. */
#pragma once

#include "amqp/call.h"

/* Reads the protocol header and answers it. Returns false if it isn't all there yet. */
bool handshake_greet(struct connection *connection, struct reader *input);

bool on_connection_start_ok(struct call *call);
bool on_connection_tune_ok(struct call *call);
bool on_connection_open(struct call *call);
bool on_connection_update_secret(struct call *call);
bool on_connection_close(struct call *call);
