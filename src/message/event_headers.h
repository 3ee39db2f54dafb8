/* The headers that say what a Keycloak event is, so that nobody has to parse its body for that. */
#pragma once

#include "base/event_facts.h"

/* Of those that only routes need, and that they leave out. */
#define EVENT_LOCAL_PREFIX "x-event-"

/* Appends entries to a field table. */
void event_headers_put(struct buffer *table, const struct event_facts *facts, struct slice id);
/* The facts point into `properties`. Those of another kind of message are empty. */
void event_headers_read(struct slice properties, struct event_facts *facts);
