#include "net/visit.h"

#include "net/socket_state.h"

void transport_take_visit(struct transport *transport, const struct visit *visit)
{
    struct socket *socket = socket_of(transport);
    struct slice user = visit->certificate_user;
    /* The user's name follows the copy, with a NUL after it. */
    socket->visit = memory_zalloc(sizeof *visit + user.size + 1);
    *socket->visit = *visit;
    socket->visit->certificate_user =
        slice_copy_to(&(uint8_t *){(uint8_t *)(socket->visit + 1)}, user);
    memcpy(transport->peer, visit->peer, sizeof transport->peer);
    transport->is_loopback = visit->is_loopback;
    transport->is_owner = visit->is_owner;
    transport->certificate_user = user.size > 0 ? (const char *)(socket->visit + 1) : NULL;
    bool is_excess = network_counted(socket->network) > socket->network->connection_limit;
    if (!transport->refusal && (visit->is_refused || (is_excess && !visit->is_owner)))
        socket_refuse(socket);
}

void network_drop_clients(struct network *network)
{
    list_for_each(link, &network->connections) {
        struct socket *socket = CONTAINER_OF(link, struct socket, link);
        if (!socket->transport.session || !socket->transport.uses_broker)
            continue;
        socket->transport.session->calls->on_stop(socket->transport.session);
        socket_linger(socket);
        transport_touch(&socket->transport);
    }
}
