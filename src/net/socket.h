/* A connected socket, and the session on it. */
#pragma once

#include "net/dial.h"
#include "net/network.h"

/* Takes over `fd`. `context` is NULL for plain TCP. A refused one has a second to hear why. */
void socket_open(struct network *network, int fd, const struct sockaddr *peer,
                 const struct tls_context *context, struct protocol *protocol, bool is_refused);
/* Likewise, for one that we opened. */
bool socket_open_dialed(struct network *network, int fd, const struct sockaddr *peer,
                        const struct dial_target *target, struct protocol *protocol,
                        struct error *error);

/* These do the work of network_flush, network_stop and network_close. The first may free it. */
void socket_flush(struct transport *transport);
void sockets_stop(struct network *network);
void sockets_close(struct network *network);
/* Frees the output buffers that were kept for reuse. */
void sockets_cool(struct network *network);

/* Has network.c call sockets_cool and listeners_resume in a moment. */
void network_schedule_sweep(struct network *network);
