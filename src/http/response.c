#include "http/response.h"

#include <time.h>

static const struct {
    enum http_status status;
    const char *reason;
} reasons[] = {
    {HTTP_CONTINUE, "Continue"},
    {HTTP_SWITCHING_PROTOCOLS, "Switching Protocols"},
    {HTTP_OK, "OK"},
    {HTTP_CREATED, "Created"},
    {HTTP_ACCEPTED, "Accepted"},
    {HTTP_NO_CONTENT, "No Content"},
    {HTTP_NOT_MODIFIED, "Not Modified"},
    {HTTP_BAD_REQUEST, "Bad Request"},
    {HTTP_UNAUTHORIZED, "Unauthorized"},
    {HTTP_FORBIDDEN, "Forbidden"},
    {HTTP_NOT_FOUND, "Not Found"},
    {HTTP_METHOD_NOT_ALLOWED, "Method Not Allowed"},
    {HTTP_REQUEST_TIMEOUT, "Request Timeout"},
    {HTTP_CONFLICT, "Conflict"},
    {HTTP_PRECONDITION_FAILED, "Precondition Failed"},
    {HTTP_CONTENT_TOO_LARGE, "Content Too Large"},
    {HTTP_UPGRADE_REQUIRED, "Upgrade Required"},
    {HTTP_HEADERS_TOO_LARGE, "Request Header Fields Too Large"},
    {HTTP_UNAVAILABLE, "Service Unavailable"},
    {HTTP_VERSION_NOT_SUPPORTED, "HTTP Version Not Supported"},
};

static struct buffer *output_of(struct http_call *call)
{
    transport_touch(call->transport);
    return &call->transport->output.bytes;
}

void http_begin(struct http_call *call, enum http_status status)
{
    const char *reason = "";
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (reasons[i].status == status)
            reason = reasons[i].reason;
    buffer_printf(output_of(call), "HTTP/1.1 %d %s\r\n", (int)status, reason);
    call->status = status;
}

void http_put_header(struct http_call *call, const char *name, struct slice value)
{
    buffer_printf(output_of(call), "%s: %.*s\r\n", name, SLICE_ARGS(value));
}

void http_end_interim(struct http_call *call)
{
    put_bytes(output_of(call), SLICE("\r\n"));
}

static void put_date(struct http_call *call)
{
    struct tm parts;
    char date[sizeof "Thu, 01 Jan 1970 00:00:00 GMT"];
    gmtime_r(&(time_t){(time_t)(call->clock->wall_ms / 1000)}, &parts);
    size_t size = strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", &parts);
    http_put_header(call, "Date", slice_of(date, size));
}

static void put_usual_headers(struct http_call *call, const char *content_type)
{
    put_date(call);
    if (content_type) {
        http_put_header(call, "Content-Type", slice_of_text(content_type));
        http_put_header(call, "X-Content-Type-Options", SLICE("nosniff"));
    }
    if (call->login)
        http_put_header(call, "Cache-Control", SLICE("no-store"));
    if (call->transport->is_closing)
        http_put_header(call, "Connection", SLICE("close"));
}

static bool wants_body(const struct http_call *call)
{
    return !slice_equals(call->request->method, SLICE("HEAD"));
}

void http_end(struct http_call *call, const char *content_type, struct slice body)
{
    put_usual_headers(call, content_type);
    if (call->status != HTTP_NO_CONTENT && call->status != HTTP_NOT_MODIFIED)
        buffer_printf(output_of(call), "Content-Length: %zu\r\n", body.size);
    put_bytes(output_of(call), SLICE("\r\n"));
    if (wants_body(call))
        put_bytes(output_of(call), body);
}

/* HTTP/1.0 has no chunks: there the body ends with the connection. */
static void put_part(struct http_call *call, struct slice part)
{
    bool is_chunked = !call->request->is_http_1_0;
    if (!wants_body(call))
        return;
    if (is_chunked)
        buffer_printf(output_of(call), "%zx\r\n", part.size);
    put_bytes(output_of(call), part);
    if (is_chunked)
        put_bytes(output_of(call), SLICE("\r\n"));
}

static void begin_stream(struct http_call *call, struct http_stream *stream)
{
    stream->has_begun = true;
    http_begin(call, stream->status);
    put_usual_headers(call, stream->content_type);
    if (!call->request->is_http_1_0)
        http_put_header(call, "Transfer-Encoding", SLICE("chunked"));
    put_bytes(output_of(call), SLICE("\r\n"));
}

void http_advance(struct http_call *call, struct http_stream *stream)
{
    struct buffer part = {0};
    bool has_more = stream->produce(stream, call->login, &part);
    if (!has_more && !stream->has_begun) {
        http_begin(call, stream->status);
        http_end(call, stream->content_type, buffer_slice(&part));
    } else {
        if (part.size > 0 && !stream->has_begun)
            begin_stream(call, stream);
        if (part.size > 0)
            put_part(call, buffer_slice(&part));
        if (!has_more)
            put_part(call, SLICE(""));
    }
    buffer_free(&part);
    call->stream = has_more ? stream : NULL;
    if (!has_more)
        stream->free(stream);
}

void http_end_with_text(struct http_call *call, const char *text)
{
    struct buffer line = {0};
    buffer_printf(&line, "%s\n", text);
    http_end(call, "text/plain; charset=utf-8", buffer_slice(&line));
    buffer_free(&line);
}

void http_refuse(struct http_call *call, enum http_status status, const char *text)
{
    http_begin(call, status);
    http_end_with_text(call, text);
}

void http_answer_json(struct http_call *call, struct buffer *json)
{
    http_begin(call, HTTP_OK);
    http_end(call, "application/json", buffer_slice(json));
    buffer_free(json);
}
