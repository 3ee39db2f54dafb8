/* HTTP on a node that doesn't serve. It answers what is about the node itself, and passes any other
 * request on to the leader, together with its connection. */
#pragma once

#include "cluster/cluster.h"
#include "http/service.h"

struct standby {
    struct cluster *cluster;
    struct http_route reload;
    struct http_routes admin_routes; /* the caller may put in some that need no broker, first */
    struct http_route passing;
    struct http_route metrics_route;
    struct http_service admin;
    struct http_service metrics;
};

/* Gives the lobby's doors for HTTP their standby. `reload` is called without a login, for the local
 * socket alone. */
void standby_open(struct standby *standby, struct cluster *cluster, struct http_route reload,
                  size_t body_max_bytes);
/* Accepts one that is all zeros. */
void standby_free(struct standby *standby);
