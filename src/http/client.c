#include "http/client.h"

#include <inttypes.h>
#include <llhttp.h>

#include "base/decimal.h"

enum {
    OVERHEAD_MAX_BYTES = MIB, /* of a reply, beside its body */
    HEADER_KEPT_BYTES = 256,
};

/* A connection. Its socket frees it. */
struct http_line {
    struct session session;
    struct http_client *client; /* NULL once that has let go */
    struct transport *transport;
    bool is_reused;

    llhttp_t llhttp;
    size_t received_bytes; /* of this reply */
    struct buffer name;    /* these two are of the header that is being read */
    struct buffer value;
    struct http_reply reply;
    bool is_complete;
    bool keeps_alive;
};

static void connect_anew(struct http_client *client);

static struct http_line *line_of(llhttp_t *llhttp)
{
    return CONTAINER_OF(llhttp, struct http_line, llhttp);
}

static int keep_start(struct buffer *kept, const char *part, size_t size)
{
    put_bytes(kept, slice_of(part, MIN(size, HEADER_KEPT_BYTES - kept->size)));
    return 0;
}

static int on_name(llhttp_t *llhttp, const char *part, size_t size)
{
    return keep_start(&line_of(llhttp)->name, part, size);
}

static int on_value(llhttp_t *llhttp, const char *part, size_t size)
{
    return keep_start(&line_of(llhttp)->value, part, size);
}

static int on_header_end(llhttp_t *llhttp)
{
    struct http_line *line = line_of(llhttp);
    struct slice name = buffer_slice(&line->name);
    struct slice value = slice_trim(buffer_slice(&line->value), SLICE(" \t"));
    uint64_t seconds;
    if (slice_spells(name, "Retry-After") && decimal_parse_clamped(value, &seconds))
        line->reply.retry_after_s = seconds;
    else if (slice_spells(name, "Location") && line->reply.location.size == 0)
        put_bytes(&line->reply.location, value);
    line->name.size = line->value.size = 0;
    return 0;
}

static int on_body(llhttp_t *llhttp, const char *part, size_t size)
{
    put_bytes(&line_of(llhttp)->reply.body, slice_of(part, size));
    return 0;
}

static int on_reply_end(llhttp_t *llhttp)
{
    struct http_line *line = line_of(llhttp);
    if (llhttp->status_code / 100 == 1)
        return 0;
    line->reply.status = llhttp->status_code;
    line->keeps_alive = llhttp_should_keep_alive(llhttp);
    line->is_complete = true;
    return HPE_PAUSED;
}

static void write_request(struct http_line *line)
{
    static const llhttp_settings_t callbacks = {
        .on_header_field = on_name,
        .on_header_value = on_value,
        .on_header_value_complete = on_header_end,
        .on_body = on_body,
        .on_message_complete = on_reply_end,
    };
    llhttp_init(&line->llhttp, HTTP_RESPONSE, &callbacks);
    line->received_bytes = 0;
    line->is_complete = false;
    put_bytes(&line->transport->output.bytes, buffer_slice(&line->client->request));
    transport_set_timer(line->transport, line->client->deadline_ms);
}

static void hang_up(struct http_client *client)
{
    struct http_line *line = client->line;
    client->line = NULL;
    if (!line)
        return;
    line->client = NULL;
    line->transport->is_closing = true;
    transport_touch(line->transport);
}

void http_client_close(struct http_client *client)
{
    if (client->dial)
        dial_cancel(client->dial);
    client->dial = NULL;
    hang_up(client);
    buffer_free(&client->request);
}

static void fail(struct http_client *client, const struct error *error)
{
    http_client_close(client);
    client->on_reply(client, NULL, error);
}

static void free_reply(struct http_reply *reply)
{
    buffer_free(&reply->body);
    buffer_free(&reply->location);
}

static void hand_over(struct http_line *line)
{
    struct http_client *client = line->client;
    struct http_reply reply = line->reply;
    line->reply = (struct http_reply){0};
    line->is_reused = true;
    transport_set_timer(line->transport, 0);
    if (!line->keeps_alive)
        hang_up(client);
    buffer_free(&client->request);
    client->on_reply(client, &reply, NULL);
    free_reply(&reply);
}

static bool parse(struct http_line *line, struct slice bytes, struct error *error)
{
    size_t max_bytes = line->client->body_max_bytes;
    const char *start = (const char *)bytes.data;
    llhttp_errno_t result = llhttp_execute(&line->llhttp, start, bytes.size);
    line->received_bytes += bytes.size;
    if (line->reply.body.size > max_bytes ||
        line->received_bytes > 2 * line->reply.body.size + OVERHEAD_MAX_BYTES)
        return error_set_code(error, HTTP_REPLY_TOO_LARGE, "the answer is longer than %zu bytes",
                              line->reply.body.size > max_bytes ? max_bytes : OVERHEAD_MAX_BYTES);
    if (line->is_complete)
        line->keeps_alive &= llhttp_get_error_pos(&line->llhttp) == start + bytes.size;
    return result == HPE_OK || line->is_complete ||
           error_set(error, "the answer is not HTTP: %s", llhttp_get_error_reason(&line->llhttp));
}

static size_t receive(struct session *session, struct slice bytes)
{
    struct http_line *line = CONTAINER_OF(session, struct http_line, session);
    struct error error;
    if (line->client->request.size == 0)
        hang_up(line->client);
    else if (!parse(line, bytes, &error))
        fail(line->client, &error);
    else if (line->is_complete)
        hand_over(line);
    return bytes.size;
}

static void on_timer(struct session *session)
{
    struct http_client *client = CONTAINER_OF(session, struct http_line, session)->client;
    struct error error;
    if (!client)
        return;
    error_format(&error, 0, "no whole answer came within %" PRIu64 " ms",
                 client->server.timeout_ms);
    fail(client, &error);
}

/* A server may close a connection that was idle, just as a request sets out. */
static void take_hangup(struct http_line *line)
{
    struct http_client *client = line->client;
    const char *failure = line->transport->failure;
    struct error error;
    if (client->request.size > 0 && !failure)
        llhttp_finish(&line->llhttp);
    line->keeps_alive = false;
    if (client->request.size == 0) {
        hang_up(client);
    } else if (line->is_complete) {
        hand_over(line);
    } else if (line->is_reused && line->received_bytes == 0) {
        hang_up(client);
        connect_anew(client);
    } else {
        error_format(&error, 0, "%s", failure ? failure : "it hung up before its answer was whole");
        fail(client, &error);
    }
}

static void free_line(struct session *session)
{
    struct http_line *line = CONTAINER_OF(session, struct http_line, session);
    if (line->client)
        take_hangup(line);
    free_reply(&line->reply);
    buffer_free(&line->name);
    buffer_free(&line->value);
    free(line);
}

static struct session *on_connected(struct protocol *protocol, struct transport *transport)
{
    static const struct session_calls calls = {receive, NULL, on_timer, NULL, free_line};
    struct http_client *client = CONTAINER_OF(protocol, struct http_client, caller.protocol);
    struct http_line *line = memory_alloc(sizeof *line);
    *line = (struct http_line){.session = {&calls}, .client = client, .transport = transport};
    client->dial = NULL;
    client->line = line;
    write_request(line);
    return &line->session;
}

static void on_unreachable(struct caller *caller, const struct error *error)
{
    struct http_client *client = CONTAINER_OF(caller, struct http_client, caller);
    client->dial = NULL;
    fail(client, error);
}

struct protocol *http_client_protocol(struct http_client *client)
{
    client->caller = (struct caller){{on_connected}, on_unreachable};
    return &client->caller.protocol;
}

static void connect_anew(struct http_client *client)
{
    http_client_protocol(client);
    client->dial = dial_start(client->network, &client->server, &client->caller);
}

void http_client_send(struct http_client *client, const struct http_outgoing *request)
{
    struct buffer *out = &client->request;
    assert(out->size == 0);
    buffer_printf(out, "%s %.*s HTTP/1.1\r\nHost: %.*s\r\nUser-Agent: StoatMQ/%s\r\n%.*s",
                  request->method, SLICE_ARGS(request->target), SLICE_ARGS(client->authority),
                  STOATMQ_VERSION, SLICE_ARGS(request->headers));
    if (request->body.size > 0)
        buffer_printf(out, "Content-Length: %zu\r\n", request->body.size);
    put_bytes(out, SLICE("\r\n"));
    put_bytes(out, request->body);
    client->deadline_ms = client->clock->now_ms + client->server.timeout_ms;
    if (client->line)
        write_request(client->line);
    else
        connect_anew(client);
}
