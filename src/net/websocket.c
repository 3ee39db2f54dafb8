/* wslay reads the frames, and answers pings and the peer's close. The frames that we start are
 * written here, because wslay would copy a body that can go out by reference. */
#include "net/websocket.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <wslay/wslay.h>

#include "base/reader.h"
#include "net/transport_facts.h"

enum {
    /* With this much unsent, the rest stays in the inner output, where its session sees it. */
    BACKLOG_MAX_BYTES = 128 * KIB,
    PONG_BACKLOG_MAX_BYTES = 64 * KIB, /* with more unsent, the peer is not read from */
    PING_GAP_MIN_MS = 50,

    FINAL_FRAME = 0x80,
    SIZE_IN_16_BITS = 126,
    SIZE_IN_64_BITS = 127,
};

struct websocket {
    struct session session;
    const struct websocket_options *options;
    struct transport *outer;
    wslay_event_context_ptr wslay;
    struct reader frames; /* during `receive` */
    bool is_in_data_frame;
    uint64_t message_size;
    uint16_t close_status; /* 0 to send the close frame that wslay has ready, if it has one */
    bool has_input_ended;

    struct transport inner;
    struct buffer input; /* what its session has not used yet */
    bool was_paused;
    struct frame_ends frame_ends;

    /* Positions in the outer output. */
    uint64_t data_end;
    uint64_t ping_end;
    uint64_t known_sent;

    uint64_t inner_timer_ms; /* as last seen */
    uint64_t ping_at_ms;     /* 0 for never */
};

static struct websocket *websocket_of(struct session *session)
{
    return CONTAINER_OF(session, struct websocket, session);
}

static void put_frame_head(struct buffer *out, enum wslay_opcode opcode, size_t size)
{
    put_u8(out, FINAL_FRAME | opcode);
    if (size < SIZE_IN_16_BITS) {
        put_u8(out, (uint8_t)size);
    } else if (size <= UINT16_MAX) {
        put_u8(out, SIZE_IN_16_BITS);
        put_be16(out, (uint16_t)size);
    } else {
        put_u8(out, SIZE_IN_64_BITS);
        put_be64(out, size);
    }
}

static size_t next_message_size(struct websocket *websocket)
{
    const struct output *output = &websocket->inner.output;
    while (frame_ends_count(&websocket->frame_ends) > 0) {
        uint64_t end = frame_ends_pop_first(&websocket->frame_ends);
        if (end > output->sent_bytes)
            return end - output->sent_bytes;
    }
    return output_size(output);
}

/* A browser drops the connection if a text message is not UTF-8. */
static void send_messages(struct websocket *websocket, size_t backlog_max_bytes)
{
    struct output *from = &websocket->inner.output;
    struct output *to = &websocket->outer->output;
    while (output_size(from) > 0 && output_size(to) < backlog_max_bytes) {
        size_t size = next_message_size(websocket);
        put_frame_head(&to->bytes,
                       output_is_utf8(from, size) ? WSLAY_TEXT_FRAME : WSLAY_BINARY_FRAME, size);
        output_move(to, from, size);
        websocket->data_end = output_end(to);
    }
    if (output_size(from) == 0) {
        output_free(from);
        frame_ends_free(&websocket->frame_ends);
    }
}

/* A session that watches for silence has a timer at the end of its patience, or before. So a ping
 * halfway to each timer brings the pong in time, whatever interval the session has agreed on. */
static void set_timer(struct websocket *websocket)
{
    uint64_t now_ms = websocket->options->clock->now_ms;
    uint64_t timer_ms = websocket->inner.timer_ms;
    if (timer_ms == 0) {
        websocket->ping_at_ms = 0;
    } else if (timer_ms != websocket->inner_timer_ms) {
        uint64_t at_ms = MAX((now_ms + timer_ms) / 2, now_ms + PING_GAP_MIN_MS);
        if (websocket->ping_at_ms == 0 || at_ms < websocket->ping_at_ms)
            websocket->ping_at_ms = at_ms;
    }
    websocket->inner_timer_ms = timer_ms;
    websocket->outer->timer_ms =
        websocket->ping_at_ms != 0 ? MIN(websocket->ping_at_ms, timer_ms) : timer_ms;
}

static void feed(struct websocket *websocket)
{
    struct buffer *input = &websocket->input;
    size_t used = transport_feed(&websocket->inner, buffer_slice(input));
    websocket->was_paused = websocket->inner.is_paused;
    if (used == input->size)
        buffer_free(input);
    else
        buffer_drop_front(input, used);
}

static bool must_pause(const struct websocket *websocket)
{
    const struct output *output = &websocket->outer->output;
    uint64_t pongs_start = MAX(websocket->data_end, output->sent_bytes);
    return websocket->was_paused || output_end(output) - pongs_start > PONG_BACKLOG_MAX_BYTES;
}

/* What came before the peer's close is handled first, even if that has to wait. */
static struct transport *relay(struct transport *inner)
{
    struct websocket *websocket = CONTAINER_OF(inner, struct websocket, inner);
    struct transport *outer = websocket->outer;
    if (websocket->was_paused && !inner->is_paused && !inner->is_closing) {
        inner->last_read_ms = websocket->options->clock->now_ms;
        feed(websocket);
    }
    send_messages(websocket, BACKLOG_MAX_BYTES);
    set_timer(websocket);
    outer->is_paused = must_pause(websocket);
    outer->is_blocked = inner->is_blocked;
    if (inner->is_closing ||
        (websocket->has_input_ended && (!websocket->was_paused || inner->is_blocked)))
        outer->is_closing = true;
    return outer;
}

static void describe(const struct transport *inner, struct transport_facts *facts)
{
    *facts = transport_describe(CONTAINER_OF(inner, struct websocket, inner)->outer);
    facts->unsent_bytes += output_size(&inner->output);
}

static ssize_t give_frames(wslay_event_context_ptr wslay, uint8_t *destination, size_t capacity,
                           int flags, void *user)
{
    (void)flags;
    struct websocket *websocket = user;
    size_t size = MIN(capacity, websocket->frames.left);
    if (size == 0) {
        wslay_event_set_error(wslay, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    read_into(&websocket->frames, destination, size);
    return (ssize_t)size;
}

static ssize_t take_frames(wslay_event_context_ptr wslay, const uint8_t *bytes, size_t size,
                           int flags, void *user)
{
    (void)wslay, (void)flags;
    put_bytes(&((struct websocket *)user)->outer->output.bytes, slice_of(bytes, size));
    return (ssize_t)size;
}

/* Unbuffered, wslay would limit only the size of each frame. */
static void on_frame_start(wslay_event_context_ptr wslay,
                           const struct wslay_event_on_frame_recv_start_arg *frame, void *user)
{
    struct websocket *websocket = user;
    websocket->is_in_data_frame = !wslay_is_ctrl_frame(frame->opcode);
    if (!websocket->is_in_data_frame)
        return;
    if (frame->opcode != WSLAY_CONTINUATION_FRAME)
        websocket->message_size = 0;
    websocket->message_size += frame->payload_length;
    if (websocket->message_size > websocket->options->message_max_bytes) {
        websocket->is_in_data_frame = false;
        websocket->close_status = WSLAY_CODE_MESSAGE_TOO_BIG;
        wslay_event_shutdown_read(wslay);
    }
}

static void on_frame_chunk(wslay_event_context_ptr wslay,
                           const struct wslay_event_on_frame_recv_chunk_arg *chunk, void *user)
{
    (void)wslay;
    struct websocket *websocket = user;
    if (websocket->is_in_data_frame)
        put_bytes(&websocket->input, slice_of(chunk->data, chunk->data_length));
}

static void read_frames(struct websocket *websocket, struct slice bytes)
{
    websocket->frames = reader_of(bytes);
    if (wslay_event_recv(websocket->wslay) != 0)
        websocket->close_status = WSLAY_CODE_PROTOCOL_ERROR;
    websocket->has_input_ended =
        websocket->close_status != 0 || !wslay_event_want_read(websocket->wslay);
    if (!websocket->has_input_ended)
        wslay_event_send(websocket->wslay);
}

static size_t receive(struct session *session, struct slice bytes)
{
    struct websocket *websocket = websocket_of(session);
    if (bytes.size > 0 && !websocket->has_input_ended) {
        size_t size_before = websocket->input.size;
        websocket->inner.last_read_ms = websocket->options->clock->now_ms;
        read_frames(websocket, bytes);
        if (websocket->input.size > size_before && !websocket->was_paused &&
            !websocket->inner.is_closing)
            feed(websocket);
        transport_touch(&websocket->inner);
    }
    websocket->outer->is_paused = must_pause(websocket);
    return bytes.size;
}

/* Pings and pongs are no writes of the inner session's, or it would leave out its heartbeats. */
static void on_sent(struct session *session)
{
    struct websocket *websocket = websocket_of(session);
    struct transport *inner = &websocket->inner;
    struct transport *outer = websocket->outer;
    bool has_sent_data = websocket->known_sent < websocket->data_end;
    websocket->known_sent = outer->output.sent_bytes;
    send_messages(websocket, BACKLOG_MAX_BYTES);
    if (has_sent_data) {
        inner->last_write_ms = outer->last_write_ms;
        if (inner->wants_sent_calls)
            inner->session->calls->on_sent(inner->session);
    }
    if (outer->is_paused && !must_pause(websocket))
        transport_touch(inner);
}

static void on_timer(struct session *session)
{
    struct websocket *websocket = websocket_of(session);
    struct transport *inner = &websocket->inner;
    struct output *output = &websocket->outer->output;
    uint64_t now_ms = websocket->options->clock->now_ms;
    if (websocket->ping_at_ms != 0 && now_ms >= websocket->ping_at_ms) {
        websocket->ping_at_ms = 0;
        if (output->sent_bytes >= websocket->ping_end) {
            put_frame_head(&output->bytes, WSLAY_PING, 0);
            websocket->ping_end = output_end(output);
        }
    }
    if (inner->timer_ms != 0 && now_ms >= inner->timer_ms && !inner->is_closing) {
        inner->timer_ms = 0;
        inner->session->calls->on_timer(inner->session);
    }
    transport_touch(inner);
}

static void on_stop(struct session *session)
{
    struct websocket *websocket = websocket_of(session);
    if (!websocket->has_input_ended)
        websocket->close_status = WSLAY_CODE_GOING_AWAY;
    websocket->inner.session->calls->on_stop(websocket->inner.session);
}

static void log_refusal(const struct websocket *websocket, uint16_t status)
{
    const char *cause = "a frame breaks the WebSocket protocol";
    if (status == WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA)
        cause = "a WebSocket text message is not UTF-8; send it as binary";
    else if (status == WSLAY_CODE_MESSAGE_TOO_BIG)
        cause = "a WebSocket message is too large";
    log_warn(websocket->options->logger, "closing the connection from %s: %s",
             websocket->inner.peer, cause);
}

/* The socket lingers for the peer's answer. */
static void send_close(struct websocket *websocket)
{
    struct buffer *out = &websocket->outer->output.bytes;
    uint16_t status = websocket->close_status;
    if (status == 0 && wslay_event_want_write(websocket->wslay)) {
        wslay_event_send(websocket->wslay);
        status = wslay_event_get_status_code_sent(websocket->wslay);
    } else {
        put_frame_head(out, WSLAY_CONNECTION_CLOSE, sizeof status);
        put_be16(out, status != 0 ? status : WSLAY_CODE_NORMAL_CLOSURE);
    }
    if (websocket->has_input_ended && !wslay_event_get_close_received(websocket->wslay))
        log_refusal(websocket, status);
}

static void free_session(struct session *session)
{
    struct websocket *websocket = websocket_of(session);
    websocket->inner.session->calls->free(websocket->inner.session);
    list_remove(&websocket->inner.touched_link);
    send_messages(websocket, SIZE_MAX);
    send_close(websocket);
    wslay_event_context_free(websocket->wslay);
    buffer_free(&websocket->input);
    free(websocket);
}

static void open_wslay(struct websocket *websocket)
{
    static const struct wslay_event_callbacks callbacks = {
        .recv_callback = give_frames,
        .send_callback = take_frames,
        .on_frame_recv_start_callback = on_frame_start,
        .on_frame_recv_chunk_callback = on_frame_chunk,
    };
    if (wslay_event_context_server_init(&websocket->wslay, &callbacks, websocket) != 0)
        abort(); /* out of memory */
    wslay_event_config_set_no_buffering(websocket->wslay, 1);
    wslay_event_config_set_max_recv_msg_length(websocket->wslay,
                                               websocket->options->message_max_bytes);
}

struct session *websocket_open(const struct websocket_options *options, struct transport *transport,
                               bool is_foreign_page)
{
    static const struct session_calls calls = {receive, on_sent, on_timer, on_stop, free_session};
    struct websocket *websocket = memory_alloc(sizeof *websocket);
    *websocket = (struct websocket){.session = {&calls}, .options = options, .outer = transport};
    open_wslay(websocket);
    transport->wants_sent_calls = true;

    struct transport *inner = &websocket->inner;
    *inner = (struct transport){
        .is_loopback = transport->is_loopback,
        .is_foreign_page = is_foreign_page,
        .certificate_user = transport->certificate_user,
        .last_read_ms = options->clock->now_ms,
        .last_write_ms = options->clock->now_ms,
        .describe = describe,
        .touched = transport->touched,
        .relay = relay,
        .frame_ends = &websocket->frame_ends,
    };
    memcpy(inner->peer, transport->peer, sizeof inner->peer);
    list_init(&inner->touched_link);
    inner->session = options->protocol->open(options->protocol, inner);
    transport_touch(inner);
    return &websocket->session;
}

bool websocket_put_accept(struct buffer *out, struct slice key)
{
    static const char suffix[] = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"; /* from RFC 6455 */
    enum {
        KEY_BYTES = 24 /* 16 bytes in base64 */
    };
    uint8_t text[KEY_BYTES + sizeof suffix];
    if (key.size != KEY_BYTES || memcmp(key.data + KEY_BYTES - 2, "==", 2) != 0 ||
        EVP_DecodeBlock(text, key.data, KEY_BYTES) < 0)
        return false;
    memcpy(text, key.data, KEY_BYTES);
    memcpy(text + KEY_BYTES, suffix, sizeof suffix);
    uint8_t digest[SHA_DIGEST_LENGTH];
    if (!SHA1(text, sizeof text - 1, digest))
        return false;
    out->size +=
        (size_t)EVP_EncodeBlock(buffer_reserve(out, 2 * sizeof digest), digest, sizeof digest);
    return true;
}
