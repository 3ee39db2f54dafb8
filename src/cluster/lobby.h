/* Where clients come in. While this node serves, they go straight to the broker. Otherwise each
 * waits for a leader, and then has a tunnel to it, or finds that it is here. */
#pragma once

#include "cluster/trunk.h"

/* The numbers are those of FRAME_VISIT. */
enum service {
    SERVICE_AMQP,
    SERVICE_STOMP,
    SERVICE_WEBSOCKET,
    SERVICE_ADMIN,
    SERVICE_METRICS,
    SERVICE_COUNT,
};

struct door {
    struct protocol protocol;
    struct lobby *lobby;
    struct protocol *broker;  /* NULL if this node has that service off */
    struct protocol *standby; /* takes clients while it doesn't serve, unless it is NULL */
};

struct lobby {
    const struct trunk_terms *terms;
    struct door doors[SERVICE_COUNT];
    /* The caller keeps these two current. */
    bool is_serving;
    const char *leader_address; /* NULL unless another node serves */
    struct list waiting;
    struct list tunnels;
};

void lobby_init(struct lobby *lobby, const struct trunk_terms *terms);
/* Returns what a listener for that service speaks. */
struct protocol *lobby_add_door(struct lobby *lobby, enum service service, struct protocol *broker);
/* Sends on those who wait. */
void lobby_run(struct lobby *lobby);
/* For when their leader is no more. */
void lobby_close_tunnels(struct lobby *lobby);

/* A session for a client that has said `first_words` already, which it takes over. */
struct session *lobby_admit(struct lobby *lobby, enum service service, struct transport *transport,
                            struct buffer *first_words);
/* The leader's end of a tunnel: releases `trunk`, which has sent FRAME_VISIT, unless it fails. */
bool lobby_take_visit(struct lobby *lobby, struct trunk *trunk, struct reader *fields,
                      struct error *error);
