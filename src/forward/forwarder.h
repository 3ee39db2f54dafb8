/* All the routes to other brokers. */
#pragma once

#include "broker/broker.h"
#include "forward/plan.h"
#include "http/service.h"

DEFINE_DEQUE(outlets, struct outlet *);

/* Set the fields above the gap, and leave the rest zero. */
struct forwarder {
    struct broker *broker;
    struct network *network;
    const char *event_vhost; /* that has the exchange of Keycloak's events */

    struct outlets outlets;
};

/* At the start, and after a reload. A route whose settings are the same keeps its connections. It
 * takes what it needs of the plans, whose settings must last until the next call has returned. */
void forwarder_apply(struct forwarder *forwarder, struct route_plans *plans);
/* Makes sure that events reach the queue of each route. `context` is a forwarder. */
bool forwarder_restore(void *context, struct error *error);
/* Sends no more, and closes each connection once it has its receipts. */
void forwarder_stop(struct forwarder *forwarder);
/* Replaces `plans` with those of its routes, for another forwarder. Accepts one that is all zeros.
 */
void forwarder_free(struct forwarder *forwarder, struct route_plans *plans);

/* GET /api/routes. */
struct http_route forwarder_status_route(struct forwarder *forwarder);
