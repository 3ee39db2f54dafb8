/* SUBSCRIBE and UNSUBSCRIBE: which queue a destination and the headers beside it come to. */
#pragma once

#include "stomp/connection.h"

bool stomp_on_subscribe(const struct stomp_call *call);
bool stomp_on_unsubscribe(const struct stomp_call *call);

/* When the rules have changed. Fails if its user may no longer have one of them. */
bool stomp_review_subscriptions(const struct stomp_connection *connection, struct error *error);
