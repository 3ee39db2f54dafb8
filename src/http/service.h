/* The server's side of HTTP/1.1: a table of routes, and what a route can do. */
#pragma once

#include "auth/login.h"
#include "base/clock.h"
#include "base/logger.h"
#include "http/request.h"
#include "net/transport.h"

struct http_call;

enum {
    HTTP_PATH_NAMES_MAX = 4
};

/* An answer that has to wait. A route embeds one in its own struct. */
struct http_task {
    /* `call` is NULL if the client has gone. Otherwise it must answer, or set `call->task` again.
     * It is called after http_task_wake, or when the client has waited for too long. */
    void (*finish)(struct http_task *task, struct http_call *call);
    struct session *session;
};

void http_task_wake(struct http_task *task);

/* An answer that is made a part in each turn, and no faster than the client reads. */
struct http_stream {
    /* Returns false with the last part. Any part may be empty. */
    bool (*produce)(struct http_stream *stream, const struct login *login, struct buffer *part);
    void (*free)(struct http_stream *stream);
    enum http_status status; /* may change until a part is not empty */
    const char *content_type;
    bool has_begun;
};

/* One request, on its way to an answer. */
struct http_call {
    const struct http_request *request;
    struct transport *transport;
    const struct clock *clock;
    struct slice names[HTTP_PATH_NAMES_MAX]; /* what the route's {names} stand for, not decoded */
    struct login *login;     /* if the route needs one. Revoking it drops the task or the stream. */
    enum http_status status; /* once the answer has begun */
    struct http_stream *stream; /* http_advance sets this */
    struct http_task *task;     /* a route sets this instead of answering */
    /* A route may set this, to give it the transport and all further input. Only one that needs no
     * login can, and only at once. */
    struct session *successor;
};

enum http_access {
    HTTP_FOR_ANYONE,
    HTTP_FOR_USERS,
    HTTP_FOR_MANAGERS,     /* users with any of the management tags */
    HTTP_FOR_MONITORS,     /* with monitoring or administrator */
    HTTP_FOR_POLICYMAKERS, /* with policymaker or administrator */
    HTTP_FOR_ADMINISTRATORS,
};

struct http_route {
    const char *method; /* GET serves HEAD too */
    const char *path;   /* a segment in braces stands for any */
    void (*handle)(void *context, struct http_call *call);
    void *context;
    enum http_access access;
    /* Optional. If so, there is no login, and `handle` must check that proof. */
    bool (*has_own_proof)(void *context, const struct http_request *request);
    size_t body_max_bytes;       /* 0 for the usual */
    size_t owner_body_max_bytes; /* on the local socket; 0 for the same */
};

DEFINE_DEQUE(http_routes, struct http_route);

struct http_service {
    struct protocol protocol;
    const struct clock *clock;
    const struct logger *logger;
    const struct http_route *routes; /* the first that matches counts */
    size_t route_count;
    const struct http_route *fallback; /* for any other request; may be NULL */
    struct gate *gate;                 /* if a route needs a login */
    size_t large_body_count;
};

/* For `service->protocol.open`. */
struct session *http_session_open(struct protocol *protocol, struct transport *transport);
