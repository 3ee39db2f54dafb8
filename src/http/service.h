/* The server's side of HTTP/1.1: a table of routes, and what a route can do. */
#pragma once

#include "auth/login.h"
#include "base/clock.h"
#include "base/logger.h"
#include "http/request.h"
#include "net/transport.h"

struct http_call;

/* An answer that has to wait. A route embeds one in its own struct. */
struct http_task {
    /* `call` is NULL if the client has gone. It must answer otherwise, and is called only once:
     * after http_task_wake, or when the client has waited for too long. */
    void (*finish)(struct http_task *task, struct http_call *call);
    struct session *session;
};

void http_task_wake(struct http_task *task);

/* One request, on its way to an answer. */
struct http_call {
    const struct http_request *request;
    struct transport *transport;
    const struct clock *clock;
    struct login *login;    /* if the route needs one; it ends when the route returns */
    struct http_task *task; /* a route sets this instead of answering */
    /* A route that has answered 101 sets this. It then gets the transport, and all further input.
     */
    struct session *successor;
};

enum http_access {
    HTTP_FOR_ANYONE,
    HTTP_FOR_USERS,
    HTTP_FOR_MANAGERS, /* users with any of the management tags */
    HTTP_FOR_MONITORS, /* with monitoring or administrator */
};

struct http_route {
    const char *method;
    const char *path;
    void (*handle)(void *context, struct http_call *call);
    void *context;
    enum http_access access;
    /* Optional. If so, there is no login, and `handle` must check that proof. */
    bool (*has_own_proof)(void *context, const struct http_request *request);
    size_t body_max_bytes; /* 0 for the usual */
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
