/* What operators are told of the socket under a session. */
#pragma once

#include "net/transport.h"

struct tls;
struct tls_facts;

struct transport_facts {
    char local[ADDRESS_MAX_BYTES];      /* like `peer` */
    const struct tls *tls;              /* NULL for plain TCP */
    const struct tls_facts *passed_tls; /* instead, of a client that came through another node */
    uint64_t received_bytes;            /* on the wire, in both */
    uint64_t sent_bytes;
    uint64_t unsent_bytes;
};

static inline struct transport_facts transport_describe(const struct transport *transport)
{
    struct transport_facts facts = {0};
    if (transport->describe)
        transport->describe(transport, &facts);
    return facts;
}

/* Appends "127.0.0.1:40312 -> 127.0.0.1:5672". */
static inline void transport_put_name(struct buffer *name, const struct transport *transport)
{
    struct transport_facts facts = transport_describe(transport);
    buffer_printf(name, "%s -> %s", transport->peer, facts.local);
}
