/* SEND, in two steps, since a transaction keeps what lies between them. */
#pragma once

#include "broker/clearance.h"
#include "stomp/connection.h"
#include "stomp/destination.h"

struct outgoing {
    struct message *message;
    struct stomp_request *request; /* if it is one */
    bool needs_queue;              /* the one that it names */
};

bool stomp_on_send(const struct stomp_call *call);

/* Makes what `destination` needs, and gives the routing key for it. Not for a request. */
bool stomp_prepare_destination(const struct stomp_call *call,
                               const struct stomp_destination *destination, struct slice *key);

/* Whether it still has somewhere to go. */
bool outgoing_check(const struct stomp_call *call, const struct outgoing *outgoing);
/* Publishes and frees it. It must have passed outgoing_check, and be cleared, in this turn.
 * Returns false if a full queue refused it. */
bool outgoing_send(struct stomp_connection *connection, const struct clearance *clearance,
                   struct outgoing *outgoing);
/* Always fails. */
bool outgoing_report_full_queue(const struct stomp_call *call);
void outgoing_free(struct outgoing *outgoing);
