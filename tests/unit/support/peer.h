/* A broker on a rig, and clients of it that are nothing but transports. */
#pragma once

#include "auth/gate.h"
#include "broker/broker.h"
#include "net/transport.h"
#include "support/rig.h"

struct site {
    struct rig rig;
    struct broker *broker;
    struct gate gate; /* with guest alone; it hashes on the rig's upkeep executor */
    struct list touched;
};

struct peer {
    struct transport transport;
    struct buffer unread; /* by the session */
    struct buffer received;
};

/* With the virtual host "/", committed. */
void site_open(struct site *site);
void site_close(struct site *site);
/* Lets the broker and the disk do all that they can. */
void site_run(struct site *site);

void peer_open(struct peer *peer, struct site *site, struct protocol *protocol);
void peer_close(struct peer *peer);
/* Also offers again what the session left, unless it is paused. */
void peer_send(struct peer *peer, struct slice bytes);
/* All that was sent to it since the last call. */
struct slice peer_receive(struct peer *peer);
/* Lets time pass, for its timer and the broker's. The disk does nothing meanwhile. */
void peer_wait(struct peer *peer, struct site *site, uint64_t duration_ms);
