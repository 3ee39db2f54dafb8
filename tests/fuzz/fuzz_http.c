/* HTTP requests, and STOMP sessions inside WebSockets. */
#include "http/request.h"
#include "support/script.h"

enum {
    WEBSOCKET_MASKED = 0x80,
    WEBSOCKET_SIZE_16 = 126,
    WEBSOCKET_SIZE_64 = 127,
};

static void put_request(struct buffer *out, const struct http_request *request)
{
    put_var_string(out, request->method);
    put_var_string(out, request->path);
    put_var_string(out, request->query);
    put_var_string(out, request->body);
    put_u8(out, request->keeps_alive);
    for (size_t i = 0; i < request->header_count; i++) {
        put_var_string(out, request->headers[i].name);
        put_var_string(out, request->headers[i].value);
    }
}

/* Writes out the first request, if it is whole and good. */
static void transcribe(struct slice input, size_t piece_bytes, struct buffer *out)
{
    struct http_parser *parser = http_parser_new(NULL, NULL);
    struct reader pieces = reader_of(input);
    struct reader piece = {0};
    struct error error;
    enum http_parse_result result = HTTP_INCOMPLETE;
    while (result != HTTP_PARSED && result != HTTP_FAILED && piece.left + pieces.left > 0) {
        if (piece.left == 0)
            piece = reader_of(read_bytes(&pieces, MIN(piece_bytes, pieces.left)));
        result = http_parse(parser, &piece, &error);
    }
    if (result == HTTP_PARSED) {
        put_request(out, http_parser_request(parser));
        put_varint(out, piece.left + pieces.left);
    }
    http_parser_free(parser);
}

/* A byte for the size of its pieces, which must not change what it says. */
static void fuzz_request(struct slice input)
{
    struct reader reader = reader_of(input);
    size_t piece_bytes = 1 + read_u8(&reader) % 16;
    struct slice request = read_rest(&reader);
    struct buffer whole = {0};
    struct buffer split = {0};
    transcribe(request, SIZE_MAX, &whole);
    transcribe(request, piece_bytes, &split);
    assert(slice_equals(buffer_slice(&split), buffer_slice(&whole)));
    buffer_free(&split);
    buffer_free(&whole);
}

/* Makes a frame of what the actor has from `start` on. */
static void wrap(struct actor *actor, size_t start, uint8_t first_byte)
{
    static const uint8_t mask[] = {1, 2, 3, 4};
    struct buffer *out = &actor->unsent;
    struct buffer payload = {0};
    for (size_t i = start; i < out->size; i++)
        put_u8(&payload, out->data[i] ^ mask[(i - start) % sizeof mask]);
    out->size = start;
    put_u8(out, first_byte);
    if (payload.size < WEBSOCKET_SIZE_16) {
        put_u8(out, WEBSOCKET_MASKED | payload.size);
    } else if (payload.size <= UINT16_MAX) {
        put_u8(out, WEBSOCKET_MASKED | WEBSOCKET_SIZE_16);
        put_be16(out, payload.size);
    } else {
        put_u8(out, WEBSOCKET_MASKED | WEBSOCKET_SIZE_64);
        put_be64(out, payload.size);
    }
    put_bytes(out, slice_of(mask, sizeof mask));
    put_bytes(out, buffer_slice(&payload));
    buffer_free(&payload);
}

static void log_in(struct actor *actor)
{
    put_bytes(&actor->unsent, SLICE("GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\n"
                                    "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                                    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"));
    size_t start = actor->unsent.size;
    stomp_dialect.log_in(actor);
    wrap(actor, start, 0x81);
}

/* The first byte gives an opcode: '1' is text, and 'q' the same without FIN. Then comes a line of
 * STOMP's dialect, or after a '=' the payload as it is. */
static void say(struct actor *actor, struct reader line)
{
    uint8_t letter = read_u8(&line);
    size_t start = actor->unsent.size;
    if (line.left > 0 && *line.next == '=') {
        read_u8(&line);
        put_bytes(&actor->unsent, read_rest(&line));
    } else {
        stomp_dialect.say(actor, line);
    }
    wrap(actor, start, (letter & 0x40 ? 0 : 0x80) | (letter & 0x0F));
}

static void hear(__attribute__((unused)) struct actor *actor, struct reader *output)
{
    read_rest(output);
}

static void fuzz_sessions(struct slice script)
{
    static const struct dialect websocket = {PORT_HTTP, log_in, say, hear};
    script_run((const struct dialect *[]){&websocket, &websocket, &amqp_dialect}, script);
}

void fuzz_http(struct slice input)
{
    static const struct fuzz_choice choices[] = {{'r', fuzz_request}, {'s', fuzz_sessions}};
    fuzz_choose(choices, COUNT_OF(choices), input);
}
