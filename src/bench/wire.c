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
#include "net/tls.h"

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

bool wire_start_tls(struct wire *wire, const struct tls_context *context, const char *host,
                    struct error *error)
{
    wire->tls = tls_new_client(context, host, true, error);
    bool ok = wire->tls != NULL;
    while (ok && tls_state(wire->tls) != TLS_OPEN)
        ok = wire_exchange(wire, error);
    return ok || error_wrap(error, "cannot secure the connection to %s", host);
}

void wire_close(struct wire *wire)
{
    if (wire->fd >= 0)
        close(wire->fd);
    tls_free(wire->tls);
    buffer_free(&wire->received);
    buffer_free(&wire->input);
    buffer_free(&wire->output);
    *wire = (struct wire){.fd = -1, .timeout_ns = wire->timeout_ns};
}

static bool receive(int fd, struct buffer *into, size_t room_bytes, struct error *error)
{
    ssize_t size = recv(fd, buffer_reserve(into, room_bytes), room_bytes, 0);
    if (size > 0)
        into->size += (size_t)size;
    if (size == 0)
        return error_set(error, "the broker hung up");
    if (size < 0 && errno != EAGAIN)
        return error_set_errno(error, errno, "cannot read from the broker");
    return true;
}

static bool receive_records(struct wire *wire, size_t room_bytes, struct error *error)
{
    if (tls_state(wire->tls) == TLS_FAILED)
        return error_set(error, "TLS has failed");
    wire->received.size = 0;
    size_t before = wire->input.size;
    if (!receive(wire->fd, &wire->received, room_bytes, error))
        return false;
    enum tls_result result =
        tls_receive(wire->tls, buffer_slice(&wire->received), &wire->input, error);
    /* The broker's last words come first. */
    if (result == TLS_ENDED && wire->input.size == before)
        return error_set(error, "the broker hung up");
    return result != TLS_REFUSED;
}

bool wire_receive(struct wire *wire, size_t room_bytes, struct error *error)
{
    struct buffer *input = &wire->input;
    buffer_drop_front(input, input->size - wire->unread.left);
    bool ok = wire->tls ? receive_records(wire, room_bytes, error)
                        : receive(wire->fd, input, room_bytes, error);
    wire->unread = reader_of(buffer_slice(input));
    return ok;
}

static bool transmit(int fd, struct reader *bytes, struct error *error)
{
    if (bytes->left == 0)
        return true;
    ssize_t size = send(fd, bytes->next, bytes->left, MSG_NOSIGNAL);
    if (size < 0)
        return errno == EAGAIN || error_set_errno(error, errno, "cannot write to the broker");
    read_bytes(bytes, (size_t)size);
    return true;
}

static bool transmit_records(struct wire *wire, struct error *error)
{
    struct output *records = tls_records(wire->tls);
    struct iovec all;
    if (output_peek(records, &all, 1) == 0)
        return true;
    struct reader bytes = reader_of(slice_of(all.iov_base, all.iov_len));
    bool ok = transmit(wire->fd, &bytes, error);
    output_consume(records, all.iov_len - bytes.left);
    return ok;
}

bool wire_send(struct wire *wire, struct reader *bytes, struct error *error)
{
    if (!wire->tls)
        return transmit(wire->fd, bytes, error);
    if (!transmit_records(wire, error))
        return false;
    size_t taken = tls_send_bytes(wire->tls, slice_of(bytes->next, bytes->left));
    if (tls_state(wire->tls) == TLS_FAILED)
        return error_set(error, "TLS has failed");
    if (taken == 0)
        return true;
    read_bytes(bytes, taken);
    return transmit_records(wire, error);
}

bool wire_flush(struct wire *wire, struct error *error)
{
    struct reader bytes = reader_of(buffer_slice(&wire->output));
    if (!wire_send(wire, &bytes, error))
        return false;
    buffer_drop_front(&wire->output, wire->output.size - bytes.left);
    return true;
}

bool wire_has_unsent(const struct wire *wire)
{
    return wire->output.size > 0 || (wire->tls && output_size(tls_records(wire->tls)) > 0);
}

bool wire_exchange(struct wire *wire, struct error *error)
{
    int failure = 0;
    do {
        if (!wire_flush(wire, error))
            return false;
        failure = wait_for(wire, wire_has_unsent(wire) ? POLLOUT : POLLIN);
    } while (failure == 0 && wire_has_unsent(wire));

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
