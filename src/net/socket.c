/* In a turn, on_ready reads and feeds the session. At its end, socket_flush acts on what the
 * session has changed in its transport, writes once, and tells libuv what to wait for.
 *
 *   when                                          the socket
 *   the session closes, or the input has ended    frees it, and lingers
 *   it lingers, and its output is sent            shuts down its own side
 *   the peer has closed too, or takes nothing     is destroyed
 *   a read or a write fails                       is destroyed, with its session
 */
#include "net/socket.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "net/socket_state.h"
#include "net/tls.h"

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
    /* Each can take a millisecond, and a crowd of them must not hold up the messages. */
    HANDSHAKES_PER_TURN = 2,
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
    if (socket->transport.session)
        socket->transport.session->calls->free(socket->transport.session);
    socket->transport.session = NULL;
    socket->transport.is_closing = true;
    buffer_free(&socket->input);
}

void socket_linger(struct socket *socket)
{
    end_session(socket);
    socket->transport.timer_ms = socket->network->clock->now_ms + LINGER_MS;
}

/* Undoes keep_or_free_output. */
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
    size_t used = transport_feed(&socket->transport, buffer_slice(input));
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
    return socket->network->spare_reads > 0 && socket->transport.session && !socket->was_paused &&
           !socket->transport.is_closing && !socket->has_input_ended;
}

/* One read, and more while they come back full and the turn has some to spare. */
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
    socket_linger(socket);
}

static void on_timer(uv_timer_t *timer)
{
    struct socket *socket = CONTAINER_OF(timer, struct socket, timer);
    struct clock *clock = socket->network->clock;
    clock_update(clock);
    socket->timer_ms = 0;
    socket->is_broken |= clock->now_ms >= socket->refusal_ends_ms;
    if (socket->transport.timer_ms != 0 && clock->now_ms >= socket->transport.timer_ms) {
        socket->transport.timer_ms = 0;
        note_unread_input(socket);
        if (socket->transport.session)
            socket->transport.session->calls->on_timer(socket->transport.session);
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
        if (transport->session)
            socket_linger(socket);
        output_free(&transport->output);
    }
    if ((!transport->session || transport->is_output_over) &&
        output_size(&transport->output) == 0 &&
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
    if (!transport->session)
        transport->timer_ms =
            transport->last_write_ms +
            (transport->peer_ends_first && !can_write(socket) ? COURTESY_MS : LINGER_MS);
    else if (transport->wants_sent_calls)
        transport->session->calls->on_sent(transport->session);
}

static void set_events(struct socket *socket)
{
    const struct transport *transport = &socket->transport;
    bool wants_input = !socket->has_input_ended && (transport->is_closing || !socket->was_paused);
    bool awaits_hangup = !wants_input && !socket->has_input_ended && transport->is_blocked;
    int events = (wants_input ? UV_READABLE : 0) | (awaits_hangup ? UV_DISCONNECT : 0) |
                 (can_write(socket) ? UV_WRITABLE : 0);
    if (events != socket->events)
        uv_poll_start(&socket->poll, events, on_ready);
    socket->events = events;
}

/* A timer that is too early costs one spare call, and spares moving it on every turn. */
static void set_timer(struct socket *socket)
{
    const struct transport *transport = &socket->transport;
    uint64_t now_ms = socket->network->clock->now_ms;
    uint64_t due_ms = transport->timer_ms != 0 ? MIN(transport->timer_ms, socket->refusal_ends_ms)
                                               : socket->refusal_ends_ms;
    if (due_ms < UINT64_MAX && (socket->timer_ms == 0 || due_ms < socket->timer_ms)) {
        socket->timer_ms = due_ms;
        uv_timer_start(&socket->timer, on_timer, MAX(socket->timer_ms, now_ms + 1) - now_ms, 0);
    }
}

static void end_output(struct socket *socket)
{
    shutdown(socket->fd, SHUT_WR);
    socket->has_output_ended = true;
}

/* The two sockets of a tunnel pass a half-close on. With TLS, encrypt_output sends it. */
static void pass_ends_on(struct socket *socket)
{
    struct transport *transport = &socket->transport;
    if (transport->twin && socket->has_input_ended && !socket->was_paused &&
        !transport->twin->is_output_over) {
        transport->twin->is_output_over = true;
        transport_touch(transport->twin);
    }
    if (transport->is_output_over && !socket->tls && !socket->has_output_ended &&
        output_size(socket->wire) == 0)
        end_output(socket);
}

/* TLS may see the end together with input that a paused session has yet to take. */
static bool is_session_over(const struct socket *socket)
{
    const struct transport *transport = &socket->transport;
    bool has_work_left = (socket->was_paused || transport->owes_output) && !transport->is_blocked;
    return transport->is_closing || (socket->has_input_ended && !has_work_left);
}

static bool shakes_hands(const struct socket *socket)
{
    return socket->tls && tls_state(socket->tls) == TLS_SHAKES_HANDS;
}

static void warn_of_unfinished_handshake(const struct socket *socket)
{
    if (shakes_hands(socket) && !socket->has_output_ended && !socket->is_dialed)
        log_warn(socket->network->logger,
                 "closing the connection from %s: the TLS handshake failed: the client left it "
                 "unfinished",
                 socket->transport.peer);
}

void socket_flush(struct transport *transport)
{
    struct socket *socket = socket_of(transport);
    if (socket->was_paused && !transport->is_paused && !transport->is_closing) {
        transport->last_read_ms = socket->network->clock->now_ms;
        feed(socket, &socket->input);
    }
    if (socket->has_input_ended && shakes_hands(socket))
        note_failure(socket, "the TLS handshake failed: the server hung up; does it speak TLS?");
    if (transport->session && is_session_over(socket))
        socket_linger(socket);
    send_output(socket);
    if (transport->twin || transport->is_output_over)
        pass_ends_on(socket);
    /* A write may meet a reset before we have read the words that explain it. */
    if (socket->is_broken && socket->is_dialed && transport->session) {
        read_some(socket);
        socket->is_broken = true;
    }

    bool is_finished = !transport->session && output_size(&transport->output) == 0 &&
                       output_size(socket->wire) == 0;
    if (socket->is_broken || (is_finished && socket->has_input_ended)) {
        warn_of_unfinished_handshake(socket);
        destroy(socket);
        return;
    }
    if (is_finished && !socket->has_output_ended && !transport->peer_ends_first)
        end_output(socket);
    set_events(socket);
    set_timer(socket);
}

void sockets_stop(struct network *network)
{
    list_for_each(link, &network->connections) {
        struct session *session = CONTAINER_OF(link, struct socket, link)->transport.session;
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
