/* Which port speaks what, and with which certificate. */
#pragma once

#include "cluster/standby.h"
#include "http/upgrade.h"
#include "server/reloader.h"

/* Set the fields above the gap, and leave the rest zero. What they point to need not be ready to
 * serve until the loop runs. */
struct ports {
    const struct config *config;
    const struct certificates *certificates;
    struct network *network;
    struct services *services;
    struct reloader *reloader;

    struct buffer urls; /* of every port that is open, for people */
    struct http_upgrade stomp_upgrade;
    struct http_routes admin_routes;
    struct http_route websocket_route;
    struct http_route metrics_route;
    struct http_service admin;
    struct http_service websocket;
    struct http_service metrics;
    struct protocol *doors[SERVICE_COUNT]; /* what listeners speak */
    struct standby standby;
    bool has_local_socket;
};

bool ports_open(struct ports *ports, struct error *error);
/* Once the store is locked. The broker runs without it, if need be. */
void ports_open_local_socket(struct ports *ports);
/* Logs where to connect, and what was left closed. */
void ports_announce(const struct ports *ports);
/* Accepts one that is all zeros, or that failed to open. */
void ports_free(struct ports *ports);
