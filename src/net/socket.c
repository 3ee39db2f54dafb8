#include "net/socket.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "net/address.h"
#include "net/tls.h"
#include "net/transport_facts.h"
#include "net/visit.h"

enum {
    READ_BYTES = 256 * KIB, /* for each socket and turn */
    /* A longer unfinished frame is completed in place, not copied to the shared buffer. */
    CARRY_MAX_BYTES = 16 * KIB,
    WRITE_VECTORS = 128,
    WARM_MAX_COUNT = 64,
    /* Closing with unread input would reset the connection, and the peer might lose our last
     * words. So we read on until it closes, or has taken nothing for this long. */
    LINGER_MS = 5000,
    COURTESY_MS = 500, /* for a peer that is to hang up first */
    REFUSAL_MS = 1000,
    /* Each can take a millisecond, and a crowd of them must not hold up the messages. */
    HANDSHAKES_PER_TURN = 2,
};

struct socket {
    struct transport transport;
    struct network *network;
    struct session *session; /* NULL while it lingers */
    struct tls *tls;         /* NULL for plain TCP */
    struct output *wire;     /* what the kernel is given: the transport's output, or TLS records */
    struct visit *visit;     /* NULL unless the peer is a node that passes a client on */
    int fd;
    int events;
    uv_poll_t poll;
    uv_timer_t timer;
    uint64_t timer_ms;
    uint64_t ends_ms;    /* whatever happens, if it is refused */
    struct buffer input; /* what the session has not used yet */
    uint64_t received_bytes;
    bool was_paused;
    bool has_input_ended;
    bool has_output_ended;
    bool is_broken;
    bool is_dialed;
    struct list link;
    struct list warm_link;
};

static void note_failure(struct socket *socket, const char *cause)
{
    if (!socket->is_dialed)
        return;
    free(socket->transport.failure);
    socket->transport.failure = memory_strdup(cause);
}

static void note_errno(struct socket *socket)
{
    socket->is_broken = errno != EAGAIN && errno != EINTR;
    if (socket->is_broken && !socket->transport.failure)
        note_failure(socket, uv_strerror(-errno));
}

static void end_session(struct socket *socket)
{
    if (socket->session)
        socket->session->calls->free(socket->session);
    socket->session = NULL;
    socket->transport.is_closing = true;
    buffer_free(&socket->input);
}

static void start_lingering(struct socket *socket)
{
    end_session(socket);
    socket->transport.timer_ms = socket->network->clock->now_ms + LINGER_MS;
}

static void cool(struct socket *socket)
{
    if (!list_is_linked(&socket->warm_link))
        return;
    list_remove(&socket->warm_link);
    socket->network->warm_count--;
    if (output_size(&socket->transport.output) == 0)
        output_free(&socket->transport.output);
}

static void on_timer_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, struct socket, timer));
}

static void on_poll_closed(uv_handle_t *handle)
{
    uv_close((uv_handle_t *)&CONTAINER_OF(handle, struct socket, poll)->timer, on_timer_closed);
}

static void destroy(struct socket *socket)
{
    end_session(socket);
    cool(socket);
    output_free(&socket->transport.output);
    tls_free(socket->tls);
    list_remove(&socket->transport.touched_link);
    list_remove(&socket->link);
    socket->network->connection_count--;
    socket->network->refused_count -= socket->transport.refusal != NULL;
    socket->network->dialed_count -= socket->is_dialed;
    free(socket->transport.failure);
    free(socket->visit);
    uv_timer_stop(&socket->timer);
    uv_close((uv_handle_t *)&socket->poll, on_poll_closed);
    close(socket->fd);
}

/* `input` is the socket's own buffer or the shared one. The rest ends up in the former. */
static void feed(struct socket *socket, struct buffer *input)
{
    struct session *session = socket->session;
    size_t used = session->calls->receive(session, buffer_slice(input));
    if (socket->session != session && used < input->size)
        used += socket->session->calls->receive(socket->session,
                                                slice_of(input->data + used, input->size - used));
    socket->was_paused = socket->transport.is_paused;
    if (used == input->size) {
        buffer_free(&socket->input);
    } else if (input == &socket->input) {
        buffer_drop_front(input, used);
    } else {
        socket->input.size = 0;
        put_bytes(&socket->input, slice_of(input->data + used, input->size - used));
    }
}

static void read_bytes_into(struct socket *socket, struct buffer *input)
{
    ssize_t count = recv(socket->fd, buffer_reserve(input, READ_BYTES), READ_BYTES, 0);
    if (count == 0) {
        socket->has_input_ended = true;
    } else if (count < 0) {
        note_errno(socket);
    } else {
        input->size += (size_t)count;
        socket->received_bytes += (size_t)count;
        socket->transport.last_read_ms = socket->network->clock->now_ms;
    }
}

/* This goes on while the socket lingers, since the last words may be waiting for the handshake. */
static void read_records_into(struct socket *socket, struct buffer *input)
{
    struct buffer *records = &socket->network->records;
    records->size = 0;
    read_bytes_into(socket, records);
    if (records->size == 0 || socket->has_output_ended || tls_state(socket->tls) == TLS_FAILED)
        return;
    struct error error;
    enum tls_result result = tls_receive(socket->tls, buffer_slice(records), input, &error);
    if (result == TLS_ENDED)
        socket->has_input_ended = true;
    else if (result == TLS_REFUSED && socket->is_dialed)
        note_failure(socket, error.message);
    else if (result == TLS_REFUSED)
        log_warn(socket->network->logger, "closing the connection from %s: %s",
                 socket->transport.peer, error.message);
    if (!socket->transport.certificate_user && !socket->visit)
        socket->transport.certificate_user = tls_certificate_user(socket->tls);
}

static void read_some(struct socket *socket)
{
    struct buffer *input = &socket->input;
    if (input->size <= CARRY_MAX_BYTES) {
        input = &socket->network->input;
        input->size = 0;
        put_bytes(input, buffer_slice(&socket->input));
    }
    size_t size_before = input->size;
    if (socket->tls)
        read_records_into(socket, input);
    else
        read_bytes_into(socket, input);
    if (input->size > size_before && !socket->transport.is_closing)
        feed(socket, input);
}

static bool may_read_again(const struct socket *socket)
{
    return socket->network->spare_reads > 0 && socket->session && !socket->was_paused &&
           !socket->transport.is_closing && !socket->has_input_ended;
}

static void read_share(struct socket *socket)
{
    for (;; socket->network->spare_reads--) {
        uint64_t before = socket->received_bytes;
        read_some(socket);
        if (socket->received_bytes - before < READ_BYTES || !may_read_again(socket))
            return;
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct socket *socket = CONTAINER_OF(poll, struct socket, poll);
    if (status == 0 && socket->tls && tls_state(socket->tls) < TLS_OPEN &&
        socket->network->handshake_count++ >= HANDSHAKES_PER_TURN)
        return;
    clock_update(socket->network->clock);
    /* What a peer sent before it reset the connection can still be read, and may say why. */
    if ((status < 0 ? socket->events : events) & UV_READABLE)
        read_share(socket);
    socket->is_broken |= status < 0;
    if (status == 0 && events & UV_DISCONNECT)
        socket->has_input_ended = true;
    transport_touch(&socket->transport);
}

/* After the process was held up, timers come before the input that arrived meanwhile. */
static void note_unread_input(struct socket *socket)
{
    int unread_bytes;
    if (socket->events & UV_READABLE && ioctl(socket->fd, FIONREAD, &unread_bytes) == 0 &&
        unread_bytes > 0)
        socket->transport.last_read_ms = socket->network->clock->now_ms;
}

static void stop_waiting_for_peer(struct socket *socket)
{
    socket->transport.peer_ends_first = false;
    start_lingering(socket);
}

static void on_timer(uv_timer_t *timer)
{
    struct socket *socket = CONTAINER_OF(timer, struct socket, timer);
    struct clock *clock = socket->network->clock;
    clock_update(clock);
    socket->timer_ms = 0;
    socket->is_broken |= clock->now_ms >= socket->ends_ms;
    if (socket->transport.timer_ms != 0 && clock->now_ms >= socket->transport.timer_ms) {
        socket->transport.timer_ms = 0;
        note_unread_input(socket);
        if (socket->session)
            socket->session->calls->on_timer(socket->session);
        else if (socket->transport.peer_ends_first)
            stop_waiting_for_peer(socket);
        else
            socket->is_broken = true;
    }
    transport_touch(&socket->transport);
    uv_stop(timer->loop); /* or libuv would wait for events before the turn ends */
}

/* Returns whether anything went out. */
static bool write_some(struct socket *socket)
{
    struct output *output = socket->wire;
    struct iovec vectors[WRITE_VECTORS];
    struct msghdr header = {
        .msg_iov = vectors,
        .msg_iovlen = output_peek(output, vectors, COUNT_OF(vectors)),
    };
    ssize_t count = sendmsg(socket->fd, &header, MSG_NOSIGNAL);
    if (count < 0) {
        note_errno(socket);
        return false;
    }
    output_consume(output, (size_t)count);
    socket->transport.last_write_ms = socket->network->clock->now_ms;
    return true;
}

/* A busy connection keeps its buffer for the next turn, rather than growing a new one. */
static void keep_or_free_output(struct socket *socket)
{
    struct network *network = socket->network;
    if (list_is_linked(&socket->warm_link))
        return;
    if (network->warm_count == WARM_MAX_COUNT) {
        output_free(&socket->transport.output);
        return;
    }
    list_append(&network->warm, &socket->warm_link);
    network->warm_count++;
    network_schedule_sweep(network);
}

static void encrypt_output(struct socket *socket)
{
    struct transport *transport = &socket->transport;
    tls_send(socket->tls, &transport->output);
    enum tls_state state = tls_state(socket->tls);
    if (state == TLS_FAILED || (state != TLS_OPEN && socket->has_input_ended)) {
        if (socket->session)
            start_lingering(socket);
        output_free(&transport->output);
    }
    if ((!socket->session || transport->is_output_over) && output_size(&transport->output) == 0 &&
        (socket->has_input_ended || !transport->peer_ends_first))
        tls_end(socket->tls);
}

static bool can_write(const struct socket *socket)
{
    return output_size(socket->wire) > 0 || (socket->tls && tls_state(socket->tls) == TLS_OPEN &&
                                             output_size(&socket->transport.output) > 0);
}

static void send_output(struct socket *socket)
{
    struct transport *transport = &socket->transport;
    if (socket->tls)
        encrypt_output(socket);
    if (socket->is_broken || output_size(socket->wire) == 0 || !write_some(socket))
        return;
    if (socket->tls && output_size(socket->wire) == 0)
        output_free(socket->wire);
    if (output_size(&transport->output) == 0)
        keep_or_free_output(socket);
    if (!socket->session)
        transport->timer_ms =
            transport->last_write_ms +
            (transport->peer_ends_first && !can_write(socket) ? COURTESY_MS : LINGER_MS);
    else if (transport->wants_sent_calls)
        socket->session->calls->on_sent(socket->session);
}

static void watch(struct socket *socket)
{
    const struct transport *transport = &socket->transport;
    bool wants_input = !socket->has_input_ended && (transport->is_closing || !socket->was_paused);
    bool awaits_hangup = !wants_input && !socket->has_input_ended && transport->is_blocked;
    int events = (wants_input ? UV_READABLE : 0) | (awaits_hangup ? UV_DISCONNECT : 0) |
                 (can_write(socket) ? UV_WRITABLE : 0);
    if (events != socket->events)
        uv_poll_start(&socket->poll, events, on_ready);
    socket->events = events;

    /* A timer that is too early costs one spare call, and spares moving it on every turn. */
    uint64_t now_ms = socket->network->clock->now_ms;
    uint64_t due_ms =
        transport->timer_ms != 0 ? MIN(transport->timer_ms, socket->ends_ms) : socket->ends_ms;
    if (due_ms < UINT64_MAX && (socket->timer_ms == 0 || due_ms < socket->timer_ms)) {
        socket->timer_ms = due_ms;
        uv_timer_start(&socket->timer, on_timer, MAX(socket->timer_ms, now_ms + 1) - now_ms, 0);
    }
}

/* With TLS, close_notify says it. */
static void pass_ends_on(struct socket *socket)
{
    struct transport *transport = &socket->transport;
    if (transport->twin && socket->has_input_ended && !socket->was_paused &&
        !transport->twin->is_output_over) {
        transport->twin->is_output_over = true;
        transport_touch(transport->twin);
    }
    if (transport->is_output_over && !socket->tls && !socket->has_output_ended &&
        output_size(socket->wire) == 0) {
        shutdown(socket->fd, SHUT_WR);
        socket->has_output_ended = true;
    }
}

void socket_flush(struct transport *transport)
{
    struct socket *socket = CONTAINER_OF(transport, struct socket, transport);
    if (socket->was_paused && !transport->is_paused && !transport->is_closing) {
        transport->last_read_ms = socket->network->clock->now_ms;
        feed(socket, &socket->input);
    }
    /* TLS may see the end together with input that a paused session has yet to take. */
    bool has_work_left = (socket->was_paused || transport->owes_output) && !transport->is_blocked;
    if (socket->tls && socket->has_input_ended && tls_state(socket->tls) == TLS_SHAKES_HANDS)
        note_failure(socket, "the TLS handshake failed: the server hung up; does it speak TLS?");
    if (socket->session && (transport->is_closing || (socket->has_input_ended && !has_work_left)))
        start_lingering(socket);
    send_output(socket);
    if (transport->twin || transport->is_output_over)
        pass_ends_on(socket);
    /* A write may meet a reset before we have read the words that explain it. */
    if (socket->is_broken && socket->is_dialed && socket->session) {
        read_some(socket);
        socket->is_broken = true;
    }

    bool is_finished =
        !socket->session && output_size(&transport->output) == 0 && output_size(socket->wire) == 0;
    if (socket->is_broken || (is_finished && socket->has_input_ended)) {
        if (socket->tls && tls_state(socket->tls) == TLS_SHAKES_HANDS &&
            !socket->has_output_ended && !socket->is_dialed)
            log_warn(socket->network->logger,
                     "closing the connection from %s: the TLS handshake failed: the client left it "
                     "unfinished",
                     transport->peer);
        destroy(socket);
        return;
    }
    if (is_finished && !socket->has_output_ended && !transport->peer_ends_first) {
        shutdown(socket->fd, SHUT_WR);
        socket->has_output_ended = true;
    }
    watch(socket);
}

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
        .ends_ms = UINT64_MAX,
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

static void refuse(struct socket *socket)
{
    struct network *network = socket->network;
    network->refused_count++;
    socket->ends_ms = network->clock->now_ms + REFUSAL_MS;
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
        refuse(socket);
    socket->session = protocol->open(protocol, &socket->transport);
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
    socket->session = protocol->open(protocol, &socket->transport);
    return true;
}

struct session *transport_replace_session(struct transport *transport, struct session *session)
{
    struct socket *socket = CONTAINER_OF(transport, struct socket, transport);
    struct session *earlier = socket->session;
    socket->session = session;
    return earlier;
}

void transport_take_visit(struct transport *transport, const struct visit *visit)
{
    struct socket *socket = CONTAINER_OF(transport, struct socket, transport);
    struct slice user = visit->certificate_user;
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
        refuse(socket);
}

void network_drop_clients(struct network *network)
{
    list_for_each(link, &network->connections) {
        struct socket *socket = CONTAINER_OF(link, struct socket, link);
        if (!socket->session || !socket->transport.uses_broker)
            continue;
        socket->session->calls->on_stop(socket->session);
        start_lingering(socket);
        transport_touch(&socket->transport);
    }
}

void sockets_stop(struct network *network)
{
    list_for_each(link, &network->connections) {
        struct session *session = CONTAINER_OF(link, struct socket, link)->session;
        if (session && session->calls->on_stop)
            session->calls->on_stop(session);
    }
}

void sockets_close(struct network *network)
{
    list_for_each(link, &network->connections)
        destroy(CONTAINER_OF(link, struct socket, link));
}

void sockets_cool(struct network *network)
{
    list_for_each(link, &network->warm)
        cool(CONTAINER_OF(link, struct socket, warm_link));
}
