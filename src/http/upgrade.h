/* The route that turns a connection into a WebSocket. */
#pragma once

#include "config/config.h"
#include "http/service.h"
#include "net/websocket.h"

struct http_upgrade {
    struct websocket_options websocket;
    const char *const *subprotocols;     /* the best first, and then NULL */
    const struct origin_config *origins; /* pages that are trusted like those from loopback */
    size_t origin_count;
};

/* For `route->handle`, with a `struct http_upgrade` as the context. */
void http_upgrade_to_websocket(void *context, struct http_call *call);
