/* Listening sockets and their connections, on a libuv loop. */
#pragma once

#include <uv.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/logger.h"
#include "net/tls_context.h"
#include "net/transport.h"

struct network {
    uv_loop_t *loop;
    struct clock *clock;
    const struct logger *logger;

    struct list listeners;
    struct list connections;
    size_t connection_count;
    size_t connection_limit;
    char refusal[128];      /* for those beyond the limit */
    size_t refused_count;   /* among the connections */
    size_t dialed_count;    /* likewise, those that we opened */
    bool counts_dialed;     /* the limit is on descriptors, and not on clients */
    size_t handshake_count; /* steps of TLS handshakes in this turn */
    size_t spare_reads;     /* beyond one for each socket, left in this turn */
    bool has_paused_accepting;
    uint64_t next_warning_ms;

    struct list touched;   /* transports */
    struct buffer input;   /* shared, so that an idle connection needs none */
    struct buffer records; /* likewise, for input that TLS has yet to decrypt */
    struct list warm;      /* connections that keep an output buffer although it is empty */
    size_t warm_count;
    uv_timer_t sweep_timer;
};

/* With a `max_connections` of 0, only the limit on open files counts. */
void network_init(struct network *network, uv_loop_t *loop, struct clock *clock,
                  const struct logger *logger, size_t max_connections);
/* For a node of a cluster, on which each client may come to take two descriptors. */
void network_leave_room_for_tunnels(struct network *network, size_t max_connections);
/* Binds now, and serves once the loop runs. Appends the bound address to `address`.
 * `tls` is NULL for plain TCP, and otherwise must last until network_close. */
bool network_listen(struct network *network, const char *host, uint16_t port,
                    const struct tls_context *tls, struct protocol *protocol,
                    struct buffer *address, struct error *error);

/* Likewise, on the local socket. It may exceed the limit on connections by a few, so that an
 * operator can look into a broker that is full. */
bool network_listen_locally(struct network *network, const char *data_dir,
                            struct protocol *protocol, struct error *error);

/* Likewise, for a cluster's other nodes, which must get through to one that is full. */
bool network_listen_to_nodes(struct network *network, const char *host, uint16_t port,
                             const struct tls_context *tls, struct protocol *protocol,
                             struct error *error);

/* The connections that count against the limit. */
static inline size_t network_counted(const struct network *network)
{
    return network->connection_count - network->refused_count -
           (network->counts_dialed ? 0 : network->dialed_count);
}

/* Ends a turn: acts on what sessions have changed, with one write for each connection. */
void network_flush(struct network *network);
/* Whether network_flush has more to do already. */
bool network_is_pending(const struct network *network);

/* Stops listening, and has each session say goodbye. */
void network_stop(struct network *network);
/* Drops the connections that remain. The loop must run once more, to free the handles. */
void network_close(struct network *network);
