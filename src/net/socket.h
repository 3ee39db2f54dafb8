/* An accepted socket, and the session on it. */
#pragma once

#include "net/network.h"

/* Takes over `fd`. `tls` is NULL for plain TCP. One that is refused has a second to hear why. */
void socket_open(struct network *network, int fd, const struct sockaddr *peer,
                 const struct tls_context *tls, struct protocol *protocol, bool is_refused);
void socket_flush(struct transport *transport);
void sockets_stop(struct network *network);
void sockets_close(struct network *network);
/* Frees the output buffers that were kept for reuse. */
void sockets_cool(struct network *network);

/* Has network.c call sockets_cool and listeners_resume in a moment. */
void network_schedule_sweep(struct network *network);
