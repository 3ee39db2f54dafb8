/* SUBSCRIBE and UNSUBSCRIBE: which queue a destination and the headers beside it come to. */
#pragma once

#include "stomp/connection.h"

bool stomp_on_subscribe(const struct stomp_call *call);
bool stomp_on_unsubscribe(const struct stomp_call *call);
