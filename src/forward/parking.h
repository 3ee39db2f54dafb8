/* Setting aside a message that a remote broker keeps refusing. */
#pragma once

#include "broker/client.h"

/* Ends `delivery`, and puts its message into the durable queue `name`, which is made if need be. A
 * crash finds it in one place or the other. Changes nothing if it fails. */
bool parking_move(struct client *client, struct delivery *delivery, struct slice name,
                  const char *words, struct error *error);
