#include "http/request.h"

#include <llhttp.h>
#include <stdlib.h>

#include "base/percent.h"

#define BLANKS SLICE(" \t")

struct http_parser {
    llhttp_t llhttp;
    struct http_request request;
    struct slice target;
    struct http_header header; /* the one being read */
    bool has_head;
    bool is_complete;
    struct buffer body;
    http_body_limit *limit;
    const void *limit_context;

    /* Framing is all but the body: the head, the lines around chunks, and trailers. */
    const char *unchecked;
    size_t framing_size; /* since the last byte of the body */
    char previous;
    struct error *error;

    size_t text_size;
    uint8_t text[HTTP_HEAD_MAX_BYTES]; /* what the slices point to */
};

const struct slice *http_only_header(const struct http_request *request, const char *name)
{
    const struct slice *value = NULL;
    for (size_t i = 0; i < request->header_count; i++) {
        if (!slice_spells(request->headers[i].name, name))
            continue;
        if (value)
            return NULL;
        value = &request->headers[i].value;
    }
    return value;
}

bool http_has_token(const struct http_request *request, const char *name, const char *token)
{
    for (size_t i = 0; i < request->header_count; i++) {
        if (!slice_spells(request->headers[i].name, name))
            continue;
        for (struct reader list = reader_of(request->headers[i].value); list.left > 0;)
            if (slice_spells(slice_trim(read_past(&list, SLICE(",")), BLANKS), token))
                return true;
    }
    return false;
}

void http_put_parameter(struct buffer *value, const struct http_request *request, const char *name)
{
    for (struct reader pairs = reader_of(request->query); pairs.left > 0;) {
        struct reader pair = reader_of(read_past(&pairs, SLICE("&")));
        if (!slice_equals(read_past(&pair, SLICE("=")), slice_of_text(name)))
            continue;
        while (pair.left > 0) {
            percent_decode(value, read_past(&pair, SLICE("+")));
            put_bytes(value, pair.failed ? SLICE("") : SLICE(" "));
        }
        return;
    }
}

/* Versions of llhttp differ in which line ends they take. A proxy in front might split the lines
 * another way, and so let one request hide in another. */
static bool check_framing(struct http_parser *parser, const char *end)
{
    for (; parser->unchecked < end; parser->unchecked++) {
        char next = *parser->unchecked;
        if (++parser->framing_size > HTTP_HEAD_MAX_BYTES)
            return error_set_code(parser->error, HTTP_HEADERS_TOO_LARGE,
                                  "the headers are longer than %d bytes", HTTP_HEAD_MAX_BYTES);
        if ((parser->previous == '\r') != (next == '\n'))
            return error_set_code(parser->error, HTTP_BAD_REQUEST, "a line must end with CR LF");
        if (parser->previous == '\n' && slice_has_byte(BLANKS, (uint8_t)next))
            return error_set_code(parser->error, HTTP_BAD_REQUEST, "a header must not be folded");
        parser->previous = next;
    }
    return true;
}

/* The parts of one slice come one after another. Trailers are dropped. */
static int extend(struct http_parser *parser, struct slice *slice, const char *part, size_t size)
{
    if (!check_framing(parser, part + size))
        return -1;
    if (parser->has_head)
        return 0;
    assert(size <= sizeof parser->text - parser->text_size);
    memcpy(parser->text + parser->text_size, part, size);
    parser->text_size += size;
    slice->size += size;
    slice->data = parser->text + parser->text_size - slice->size;
    return 0;
}

static struct http_parser *parser_of(llhttp_t *llhttp)
{
    return CONTAINER_OF(llhttp, struct http_parser, llhttp);
}

static int on_target(llhttp_t *llhttp, const char *part, size_t size)
{
    return extend(parser_of(llhttp), &parser_of(llhttp)->target, part, size);
}

static int on_name(llhttp_t *llhttp, const char *part, size_t size)
{
    return extend(parser_of(llhttp), &parser_of(llhttp)->header.name, part, size);
}

static int on_value(llhttp_t *llhttp, const char *part, size_t size)
{
    return extend(parser_of(llhttp), &parser_of(llhttp)->header.value, part, size);
}

static int on_header_end(llhttp_t *llhttp)
{
    struct http_parser *parser = parser_of(llhttp);
    struct http_request *request = &parser->request;
    if (parser->has_head)
        return 0;
    if (request->header_count == HTTP_HEADERS_MAX) {
        error_format(parser->error, HTTP_HEADERS_TOO_LARGE, "there are more than %d headers",
                     HTTP_HEADERS_MAX);
        return -1;
    }
    request->headers[request->header_count++] =
        (struct http_header){parser->header.name, slice_trim(parser->header.value, BLANKS)};
    parser->header = (struct http_header){0};
    return 0;
}

/* The target may be a whole URL, as sent to a proxy. */
static void split_target(struct http_request *request, struct slice target)
{
    struct reader text = reader_of(target);
    struct slice path = read_past(&text, SLICE("?"));
    request->query = read_rest(&text);
    const uint8_t *scheme_end = memmem(path.data, path.size, "://", 3);
    if (scheme_end && path.data[0] != '/') {
        const uint8_t *end = path.data + path.size;
        const uint8_t *slash = memchr(scheme_end + 3, '/', (size_t)(end - scheme_end - 3));
        path = slash ? slice_of(slash, (size_t)(end - slash)) : SLICE("/");
    }
    request->path = path;
}

static bool check_body_size(struct http_parser *parser, uint64_t size)
{
    size_t max_bytes = parser->limit ? parser->limit(parser->limit_context, &parser->request)
                                     : HTTP_BODY_MAX_BYTES;
    return size <= max_bytes || error_set_code(parser->error, HTTP_CONTENT_TOO_LARGE,
                                               "the body is longer than %zu bytes", max_bytes);
}

static bool check_head(struct http_parser *parser)
{
    if (parser->llhttp.http_major != 1)
        return error_set_code(parser->error, HTTP_VERSION_NOT_SUPPORTED, "use HTTP/1.1");
    if (!parser->request.is_http_1_0 && !http_only_header(&parser->request, "Host"))
        return error_set_code(parser->error, HTTP_BAD_REQUEST, "there must be one Host header");
    return check_body_size(parser, parser->llhttp.content_length);
}

static int on_head_end(llhttp_t *llhttp)
{
    struct http_parser *parser = parser_of(llhttp);
    struct http_request *request = &parser->request;
    parser->has_head = true;
    request->method = slice_of_text(llhttp_method_name(llhttp->method));
    request->is_http_1_0 = llhttp->http_minor == 0;
    request->keeps_alive = !request->is_http_1_0 && llhttp_should_keep_alive(llhttp);
    split_target(request, parser->target);
    return check_head(parser) ? 0 : -1;
}

static int on_body(llhttp_t *llhttp, const char *part, size_t size)
{
    struct http_parser *parser = parser_of(llhttp);
    if (!check_framing(parser, part) || !check_body_size(parser, parser->body.size + size))
        return -1;
    put_bytes(&parser->body, slice_of(part, size));
    parser->request.body = buffer_slice(&parser->body);
    parser->unchecked = part + size;
    if (size > 0) {
        parser->framing_size = 0;
        parser->previous = '\0';
    }
    return 0;
}

/* Stopping here also keeps llhttp from acting on Upgrade, which is for the route to grant. */
static int on_request_end(llhttp_t *llhttp)
{
    parser_of(llhttp)->is_complete = true;
    return HPE_PAUSED;
}

struct http_parser *http_parser_new(http_body_limit *limit, const void *context)
{
    static const llhttp_settings_t callbacks = {
        .on_url = on_target,
        .on_header_field = on_name,
        .on_header_value = on_value,
        .on_header_value_complete = on_header_end,
        .on_headers_complete = on_head_end,
        .on_body = on_body,
        .on_message_complete = on_request_end,
    };
    struct http_parser *parser = memory_zalloc(sizeof *parser);
    llhttp_init(&parser->llhttp, HTTP_REQUEST, &callbacks);
    parser->target = slice_of(parser->text, 0);
    parser->limit = limit;
    parser->limit_context = context;
    return parser;
}

void http_parser_free(struct http_parser *parser)
{
    if (parser)
        buffer_free(&parser->body);
    free(parser);
}

enum http_parse_result http_parse(struct http_parser *parser, struct reader *input,
                                  struct error *error)
{
    const char *start = (const char *)input->next;
    bool had_head = parser->has_head;
    parser->unchecked = start;
    parser->error = error;
    error->code = 0;
    llhttp_errno_t result = llhttp_execute(&parser->llhttp, start, input->left);
    if (result != HPE_OK && !parser->is_complete) {
        if (error->code == 0)
            error_format(error, HTTP_BAD_REQUEST, "%s", llhttp_get_error_reason(&parser->llhttp));
        return HTTP_FAILED;
    }
    const char *end =
        parser->is_complete ? llhttp_get_error_pos(&parser->llhttp) : start + input->left;
    if (!check_framing(parser, end))
        return HTTP_FAILED;
    read_bytes(input, (size_t)(end - start));
    if (parser->is_complete)
        return HTTP_PARSED;
    bool awaits_continue = parser->has_head && !had_head && !parser->request.is_http_1_0 &&
                           http_has_token(&parser->request, "Expect", "100-continue");
    return awaits_continue ? HTTP_AWAITS_CONTINUE : HTTP_INCOMPLETE;
}

const struct http_request *http_parser_request(const struct http_parser *parser)
{
    return &parser->request;
}
