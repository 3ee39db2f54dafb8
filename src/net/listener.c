#include "net/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "net/address.h"
#include "net/local_socket.h"
#include "net/socket.h"

enum {
    ACCEPTS_PER_TURN = 64,
    REFUSALS_MAX = 8, /* at a time, since each takes a descriptor */
    LOCAL_SPARES = 4,
    NODE_SPARES = 8,
    WARNING_INTERVAL_MS = 60000,
};

struct listener {
    uv_poll_t poll;
    struct network *network;
    const struct tls_context *tls;
    struct protocol *protocol;
    int fd;
    size_t spare_count; /* connections that it may add to the limit */
    struct list link;
};

static void warn_of_crowding(struct network *network, const char *reason)
{
    if (network->clock->now_ms < network->next_warning_ms)
        return;
    log_warn(network->logger, "not accepting connections: %s", reason);
    network->next_warning_ms = network->clock->now_ms + WARNING_INTERVAL_MS;
}

/* New clients wait in the kernel's backlog meanwhile. */
static void pause_accepting(struct network *network)
{
    list_for_each(link, &network->listeners)
        uv_poll_stop(&CONTAINER_OF(link, struct listener, link)->poll);
    network->has_paused_accepting = true;
    network_schedule_sweep(network);
}

static void on_connectable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct listener *listener = CONTAINER_OF(poll, struct listener, poll);
    struct network *network = listener->network;
    clock_update(network->clock);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        bool is_full =
            network_counted(network) >= network->connection_limit + listener->spare_count;
        if (is_full && network->refused_count >= REFUSALS_MAX) {
            pause_accepting(network);
            return;
        }
        struct sockaddr_storage peer;
        int fd = accept4(listener->fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer},
                         SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)) {
            warn_of_crowding(network, uv_strerror(-errno));
            pause_accepting(network);
        }
        if (fd < 0)
            return;
        if (is_full)
            warn_of_crowding(network, network->refusal);
        socket_open(network, fd, (struct sockaddr *)&peer, listener->tls, listener->protocol,
                    is_full);
    }
}

void listeners_resume(struct network *network)
{
    if (!network->has_paused_accepting)
        return;
    network->has_paused_accepting = false;
    list_for_each(link, &network->listeners)
        uv_poll_start(&CONTAINER_OF(link, struct listener, link)->poll, UV_READABLE,
                      on_connectable);
}

static bool enable(int fd, int level, int option)
{
    return setsockopt(fd, level, option, &(int){1}, sizeof(int)) == 0;
}

/* Accepted sockets inherit the options. Keep-alive finds dead peers that use no heartbeats. */
static int open_listening(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (enable(fd, SOL_SOCKET, SO_REUSEADDR) && enable(fd, SOL_SOCKET, SO_KEEPALIVE) &&
        enable(fd, IPPROTO_TCP, TCP_NODELAY) &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int failure = errno;
    close(fd);
    return -failure;
}

/* A name such as localhost often has both kinds of address, and every client can do IPv4. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *addresses)
{
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        if (address->ai_family == AF_INET)
            return address;
    return addresses;
}

/* Takes over the descriptor. */
static bool add(struct listener model, const char *address, struct error *error)
{
    struct listener *listener = memory_alloc(sizeof *listener);
    *listener = model;
    int result = uv_poll_init(model.network->loop, &listener->poll, model.fd);
    if (result < 0) {
        close(model.fd);
        free(listener);
        return error_set_errno(error, -result, "can't listen on %s", address);
    }
    uv_poll_start(&listener->poll, UV_READABLE, on_connectable);
    list_append(&model.network->listeners, &listener->link);
    return true;
}

static bool add_on_port(struct listener model, const char *host, uint16_t port,
                        struct buffer *address, struct error *error)
{
    char service[sizeof "65535"];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    int result = getaddrinfo(host, service, &hints, &found);
    if (result != 0)
        return error_set(error, "can't listen on %s: %s", host, gai_strerror(result));
    char text[ADDRESS_MAX_BYTES];
    address_format(prefer_ipv4(found)->ai_addr, text, sizeof text);
    int fd = open_listening(prefer_ipv4(found));
    freeaddrinfo(found);
    if (fd < 0)
        return error_set_errno(error, -fd, "can't listen on %s", text);

    put_bytes(address, slice_of_text(text));
    model.fd = fd;
    return add(model, text, error);
}

bool network_listen(struct network *network, const char *host, uint16_t port,
                    const struct tls_context *tls, struct protocol *protocol,
                    struct buffer *address, struct error *error)
{
    struct listener model = {.network = network, .tls = tls, .protocol = protocol};
    return add_on_port(model, host, port, address, error);
}

bool network_listen_to_nodes(struct network *network, const char *host, uint16_t port,
                             const struct tls_context *tls, struct protocol *protocol,
                             struct error *error)
{
    struct listener model = {
        .network = network, .tls = tls, .protocol = protocol, .spare_count = NODE_SPARES};
    struct buffer address = {0};
    bool ok = add_on_port(model, host, port, &address, error);
    buffer_free(&address);
    return ok;
}

bool network_listen_locally(struct network *network, const char *data_dir,
                            struct protocol *protocol, struct error *error)
{
    struct listener local = {.network = network, .protocol = protocol, .spare_count = LOCAL_SPARES};
    local.fd = local_socket_listen(data_dir, error);
    return local.fd >= 0 && add(local, LOCAL_SOCKET_NAME, error);
}

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct listener, poll));
}

void listeners_close(struct network *network)
{
    while (!list_is_empty(&network->listeners)) {
        struct listener *listener = LIST_POP(&network->listeners, struct listener, link);
        uv_close((uv_handle_t *)&listener->poll, on_closed);
        close(listener->fd);
    }
}
