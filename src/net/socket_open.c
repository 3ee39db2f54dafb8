/* Making a socket of a connected descriptor. */
#include <unistd.h>

#include "net/address.h"
#include "net/socket_state.h"
#include "net/tls.h"
#include "net/transport_facts.h"
#include "net/visit.h"

enum {
    REFUSAL_MS = 1000
};

static void describe(const struct transport *transport, struct transport_facts *facts)
{
    const struct socket *socket = CONTAINER_OF(transport, struct socket, transport);
    struct sockaddr_storage local = {0};
    if (socket->visit)
        memcpy(facts->local, socket->visit->local, sizeof facts->local);
    else if (getsockname(socket->fd, (struct sockaddr *)&local, &(socklen_t){sizeof local}) == 0)
        address_format((struct sockaddr *)&local, facts->local, sizeof facts->local);
    facts->tls = socket->visit ? NULL : socket->tls;
    facts->passed_tls = socket->visit ? &socket->visit->tls : NULL;
    facts->received_bytes = socket->received_bytes;
    facts->sent_bytes = socket->wire->sent_bytes;
    facts->unsent_bytes =
        output_size(&transport->output) + (socket->tls ? output_size(socket->wire) : 0);
}

/* Takes over `fd` and `tls`, even if it fails. */
static struct socket *attach(struct network *network, int fd, const struct sockaddr *peer,
                             struct tls *tls, struct error *error)
{
    struct socket *socket = memory_alloc(sizeof *socket);
    *socket = (struct socket){
        .network = network,
        .tls = tls,
        .wire = tls ? tls_records(tls) : &socket->transport.output,
        .fd = fd,
        .refusal_ends_ms = UINT64_MAX,
    };
    int result = uv_poll_init(network->loop, &socket->poll, fd);
    if (result < 0) {
        error_format(error, 0, "%s", uv_strerror(result));
        tls_free(tls);
        close(fd);
        free(socket);
        return NULL;
    }
    uv_timer_init(network->loop, &socket->timer);
    list_init(&socket->warm_link);
    list_append(&network->connections, &socket->link);
    network->connection_count++;

    struct transport *transport = &socket->transport;
    address_format(peer, transport->peer, sizeof transport->peer);
    transport->is_loopback = address_is_loopback(peer);
    transport->is_owner = peer->sa_family == AF_UNIX;
    transport->last_read_ms = transport->last_write_ms = network->clock->now_ms;
    transport->describe = describe;
    transport->touched = &network->touched;
    list_init(&transport->touched_link);
    transport_touch(transport);
    return socket;
}

static struct socket *abandon(int fd)
{
    close(fd);
    return NULL;
}

void socket_refuse(struct socket *socket)
{
    struct network *network = socket->network;
    network->refused_count++;
    socket->refusal_ends_ms = network->clock->now_ms + REFUSAL_MS;
    socket->transport.refusal = network->refusal;
}

void socket_open(struct network *network, int fd, const struct sockaddr *peer,
                 const struct tls_context *context, struct protocol *protocol, bool is_refused)
{
    struct error error;
    struct tls *tls = context ? tls_new(context, &error) : NULL;
    struct socket *socket = context && !tls ? abandon(fd) : attach(network, fd, peer, tls, &error);
    if (!socket) {
        log_warn(network->logger, "dropped a new connection: %s", error.message);
        return;
    }
    log_trace(network->logger, "accepted a connection from %s", socket->transport.peer);
    if (is_refused)
        socket_refuse(socket);
    socket->transport.session = protocol->open(protocol, &socket->transport);
}

bool socket_open_dialed(struct network *network, int fd, const struct sockaddr *peer,
                        const struct dial_target *target, struct protocol *protocol,
                        struct error *error)
{
    struct tls *tls = target->tls
                          ? tls_new_client(target->tls, target->host, target->verifies_name, error)
                          : NULL;
    struct socket *socket =
        target->tls && !tls ? abandon(fd) : attach(network, fd, peer, tls, error);
    if (!socket)
        return false;
    socket->is_dialed = true;
    network->dialed_count++;
    socket->transport.session = protocol->open(protocol, &socket->transport);
    return true;
}
