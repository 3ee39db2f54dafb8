/* Opening a connection to another program. The loop waits neither for DNS nor for the peer. */
#pragma once

#include "net/tls_context.h"
#include "net/transport.h"

struct network;
struct dial;

struct dial_target {
    const char *host;
    uint16_t port;
    const struct tls_context *tls; /* NULL for plain TCP */
    bool verifies_name;
    uint64_t timeout_ms;
};

/* It gets one of the two calls, and never from inside dial_start. A session may write at once; if
 * TLS then fails, it is freed with a `failure` in its transport. */
struct caller {
    struct protocol protocol;
    void (*on_failure)(struct caller *caller, const struct error *error);
};

/* The TLS context must last until that call, or until the cancel. So does the result. */
struct dial *dial_start(struct network *network, const struct dial_target *target,
                        struct caller *caller);
/* The loop must run once more, to free it. */
void dial_cancel(struct dial *dial);
