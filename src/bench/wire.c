#include "bench/wire.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "bench/clock.h"
#include "bench/interrupt.h"

enum {
    REPLY_ROOM_BYTES = 4096,
    /* After an interrupt, the queues are still deleted if the broker answers this promptly. */
    INTERRUPTED_WAIT_MS = 2000,
};

/* Returns an errno. */
static int wait_for(const struct wire *wire, short events)
{
    struct pollfd watch = {.fd = wire->fd, .events = events};
    for (uint64_t left_ms = wire->timeout_ns / NS_PER_MS; left_ms > 0;) {
        uint64_t wait_ms = MIN(left_ms, INTERRUPTED_WAIT_MS);
        int ready = poll(&watch, 1, (int)wait_ms);
        if (ready != 0)
            return ready < 0 ? errno : 0;
        if (interrupt_is_waiting())
            return EINTR;
        left_ms -= wait_ms;
    }
    return ETIMEDOUT;
}

/* Returns an errno. */
static int connect_to(struct wire *wire, const struct addrinfo *address)
{
    wire->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (wire->fd < 0)
        return errno;
    setsockopt(wire->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(wire->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
        return errno;

    int failure = wait_for(wire, POLLOUT);
    if (failure == 0)
        getsockopt(wire->fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    return failure;
}

bool wire_connect(struct wire *wire, const char *host, uint16_t port, uint64_t timeout_ns,
                  struct error *error)
{
    *wire = (struct wire){.fd = -1, .timeout_ns = timeout_ns};

    char service[sizeof "65535"];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses = NULL;
    int status = getaddrinfo(host, service, &hints, &addresses);
    if (status != 0)
        return error_set(error, "cannot find %s: %s", host, gai_strerror(status));

    int failure = EADDRNOTAVAIL;
    for (const struct addrinfo *next = addresses; next && failure; next = next->ai_next) {
        wire_close(wire);
        failure = connect_to(wire, next);
    }
    freeaddrinfo(addresses);
    if (failure)
        return error_set_errno(error, failure, "cannot connect to %s port %u", host, port);
    return true;
}

void wire_close(struct wire *wire)
{
    if (wire->fd >= 0)
        close(wire->fd);
    buffer_free(&wire->input);
    buffer_free(&wire->output);
    *wire = (struct wire){.fd = -1, .timeout_ns = wire->timeout_ns};
}

bool wire_receive(struct wire *wire, size_t room_bytes, struct error *error)
{
    struct buffer *input = &wire->input;
    buffer_drop_front(input, input->size - wire->unread.left);
    ssize_t size = recv(wire->fd, buffer_reserve(input, room_bytes), room_bytes, 0);
    if (size > 0)
        input->size += (size_t)size;
    wire->unread = reader_of(buffer_slice(input));

    if (size == 0)
        return error_set(error, "the broker hung up");
    if (size < 0 && errno != EAGAIN)
        return error_set_errno(error, errno, "cannot read from the broker");
    return true;
}

bool wire_send(struct wire *wire, struct reader *bytes, struct error *error)
{
    if (bytes->left == 0)
        return true;
    ssize_t size = send(wire->fd, bytes->next, bytes->left, MSG_NOSIGNAL);
    if (size < 0)
        return errno == EAGAIN || error_set_errno(error, errno, "cannot write to the broker");
    read_bytes(bytes, (size_t)size);
    return true;
}

bool wire_flush(struct wire *wire, struct error *error)
{
    struct reader bytes = reader_of(buffer_slice(&wire->output));
    if (!wire_send(wire, &bytes, error))
        return false;
    buffer_drop_front(&wire->output, wire->output.size - bytes.left);
    return true;
}

bool wire_exchange(struct wire *wire, struct error *error)
{
    int failure = 0;
    do {
        if (!wire_flush(wire, error))
            return false;
        failure = wait_for(wire, wire->output.size > 0 ? POLLOUT : POLLIN);
    } while (failure == 0 && wire->output.size > 0);

    if (failure == ETIMEDOUT)
        return error_set(error, "no answer in %g s", bench_seconds(wire->timeout_ns));
    if (failure)
        return error_set_errno(error, failure, "cannot wait for the broker");
    return wire_receive(wire, REPLY_ROOM_BYTES, error);
}

void wire_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
