/* The server's side of HTTP/1.1: a table of routes, and what a route can do. */
#pragma once

#include "auth/login.h"
#include "base/clock.h"
#include "base/logger.h"
#include "http/request.h"
#include "net/transport.h"

/* One request, on its way to an answer. */
struct http_call {
    const struct http_request *request;
    struct transport *transport;
    const struct clock *clock;
    const struct login *login; /* if the route needs one */
    /* A route that has answered 101 sets this. It then gets the transport, and all further input.
     */
    struct session *successor;
};

struct http_route {
    const char *method;
    const char *path;
    /* Answers before it returns. */
    void (*handle)(void *context, struct http_call *call);
    void *context;
    bool needs_login; /* of a user with a management tag */
};

struct http_service {
    struct protocol protocol;
    const struct clock *clock;
    const struct logger *logger;
    const struct http_route *routes;
    size_t route_count;
    struct gate *gate; /* if a route needs a login */
};

/* For `service->protocol.open`. */
struct session *http_session_open(struct protocol *protocol, struct transport *transport);
