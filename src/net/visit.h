/* For a cluster: clients that come through another node, and dropping all clients at once. Every
 * transport here must be a socket's own. */
#pragma once

#include "net/tls_facts.h"

struct network;

/* What the node that a client connected to knows of it. */
struct visit {
    char peer[ADDRESS_MAX_BYTES];
    char local[ADDRESS_MAX_BYTES];
    struct slice certificate_user; /* empty if there is none */
    struct tls_facts tls;
    bool is_loopback;
    bool is_owner;
    bool is_refused;
};

/* From now on the transport tells of that client, who counts against the limit on connections. */
void transport_take_visit(struct transport *transport, const struct visit *visit);
/* Has each session that `uses_broker` say goodbye, and frees it. What it has said is still sent. */
void network_drop_clients(struct network *network);
