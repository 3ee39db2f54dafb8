/* A WebSocket whose HTTP handshake is over. It is a session to its socket, and a transport to the
 * session inside it, which sees a plain run of bytes. */
#pragma once

#include "base/clock.h"
#include "base/logger.h"
#include "net/transport.h"

struct websocket_options {
    struct protocol *protocol;
    const struct clock *clock;
    const struct logger *logger;
    uint64_t message_max_bytes; /* coming in. None is ever held whole. */
};

/* Takes over `transport`, and keeps what is in its output. `options` must outlive the session. */
struct session *websocket_open(const struct websocket_options *options, struct transport *transport,
                               bool is_foreign_page);

/* Appends the Sec-WebSocket-Accept for a Sec-WebSocket-Key. Returns false if `key` is not one. */
bool websocket_put_accept(struct buffer *out, struct slice key);
