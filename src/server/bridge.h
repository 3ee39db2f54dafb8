/* From Keycloak to other brokers: its events come in by polling or by webhook, and routes take them
 * and other queues' messages out. */
#pragma once

#include "forward/forwarder.h"
#include "keycloak/poller.h"
#include "server/setup.h"

/* All zeros is one that was never opened, which the last three calls accept. */
struct bridge {
    struct inlet inlet;
    struct poller *poller; /* NULL without keycloak.url */
    struct forwarder forwarder;
};

/* What it answers on the admin port, once it is open. */
void bridge_add_routes(struct bridge *bridge, struct http_routes *routes);
/* `parsing` is needed only for polling. */
void bridge_open(struct bridge *bridge, struct setup *setup, struct broker *broker,
                 struct network *network, struct executor *parsing);
void bridge_stop(struct bridge *bridge);
bool bridge_is_busy(const struct bridge *bridge);
/* It has stopped, and is not busy. `setup` gets the plans of its routes back. */
void bridge_close(struct bridge *bridge, struct setup *setup);
