/* The inside of a socket, for socket_open.c, which sets it up, socket.c, which runs it, and
 * visit.c, which changes whose it is. */
#pragma once

#include "net/socket.h"

struct tls;
struct visit;

struct socket {
    struct transport transport;
    struct network *network;
    struct tls *tls;     /* NULL for plain TCP */
    struct output *wire; /* what the kernel is given: the transport's output, or TLS records */
    struct visit *visit; /* NULL unless the peer is a node that passes a client on */
    int fd;
    int events; /* that `poll` waits for */
    uv_poll_t poll;
    uv_timer_t timer;
    uint64_t timer_ms;        /* what `timer` is set for; 0 if it isn't */
    uint64_t refusal_ends_ms; /* UINT64_MAX unless it is refused */
    struct buffer input;      /* what the session has not used yet */
    uint64_t received_bytes;
    bool was_paused; /* when the session was last fed */
    bool has_input_ended;
    bool has_output_ended;
    bool is_broken;
    bool is_dialed;
    struct list link;
    struct list warm_link;
};

static inline struct socket *socket_of(struct transport *transport)
{
    return CONTAINER_OF(transport, struct socket, transport);
}

/* Frees the session. The socket stays until its output is sent and the peer has closed. */
void socket_linger(struct socket *socket);
/* Marks it as beyond the limit on connections, which leaves it a second to be told so. */
void socket_refuse(struct socket *socket);
