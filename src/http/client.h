/* The client's side of HTTP/1.1: one request at a time to one server, over a connection that is
 * kept for the next. It follows no redirect and uses no proxy. */
#pragma once

#include "base/clock.h"
#include "net/dial.h"

enum {
    HTTP_REPLY_TOO_LARGE = -1 /* a value of `error.code` */
};

struct http_reply {
    int status;
    struct buffer body; /* the callee may take it */
    uint64_t retry_after_s;
    struct buffer location;
};

struct http_outgoing {
    const char *method;
    struct slice target;
    struct slice headers; /* whole lines */
    struct slice body;
};

/* Set the fields above the gap, and leave the rest zero. */
struct http_client {
    struct network *network;
    const struct clock *clock;
    struct dial_target server; /* its time-out is for a whole request */
    struct slice authority;
    size_t body_max_bytes;
    /* One of the two is NULL. It may send the next request, or close the client. */
    void (*on_reply)(struct http_client *client, struct http_reply *reply,
                     const struct error *failure);

    struct caller caller;
    struct dial *dial;
    struct http_line *line;
    struct buffer request; /* empty unless one is under way */
    uint64_t deadline_ms;
};

/* Unless it is the first on its connection, the request must be safe to repeat. `on_reply` is never
 * called from in here. */
void http_client_send(struct http_client *client, const struct http_outgoing *request);
/* For a socket that the caller has connected: the next request then goes through that. */
struct protocol *http_client_protocol(struct http_client *client);
/* Drops any request, without a call. It may send again. */
void http_client_close(struct http_client *client);
