/* Which port speaks what, and with which certificate. */
#pragma once

#include "config/config.h"
#include "http/upgrade.h"
#include "net/network.h"

DEFINE_DEQUE(tls_contexts, struct tls_context *);

/* Set the first four fields, and leave the rest zero. The protocols need not be ready to open a
 * session until the loop runs. */
struct ports {
    const struct config *config;
    struct network *network;
    struct protocol *amqp;
    struct protocol *stomp; /* NULL if it is off */

    struct buffer urls; /* of every port that is open, for people */
    struct tls_contexts tls_contexts;
    struct http_service http;
    struct http_route routes[1];
    struct http_upgrade stomp_upgrade;
};

bool ports_open(struct ports *ports, struct error *error);
/* Logs where to connect, and what was left closed. */
void ports_announce(const struct ports *ports);
/* After network_close. Accepts one that is all zeros, or that failed to open. */
void ports_free(struct ports *ports);
