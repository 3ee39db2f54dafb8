#include "stomp/frame.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "stomp/marks.h"

#define ENDS_AT_NUL UINT64_MAX
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

#define fail(error, ...) (error_format(error, __VA_ARGS__), STOMP_FAILED)

void stomp_parser_free(struct stomp_parser *parser)
{
    stomp_parser_end_frame(parser);
    parser->is_in_body = false;
}

/* A pass over the lines of a head. */
struct scan {
    struct marks marks;
    const uint8_t *next;  /* line */
    const uint8_t *colon; /* the first in the line that was just read, or NULL */
    bool has_nul;
    bool has_backslash;
};

static inline bool read_line(struct scan *scan, struct slice *line)
{
    scan->colon = NULL;
    for (const uint8_t *mark; (mark = marks_next(&scan->marks));) {
        if (*mark == '\n') {
            *line = slice_of(scan->next, (size_t)(mark - scan->next));
            scan->next = mark + 1;
            return true;
        }
        if (*mark == ':')
            scan->colon = scan->colon ? scan->colon : mark;
        else if (*mark == '\\')
            scan->has_backslash = true;
        else
            scan->has_nul = true;
    }
    return false;
}

static struct slice without_cr(struct slice line)
{
    return slice_of(line.data, line.size - (line.size > 0 && line.data[line.size - 1] == '\r'));
}

/* `parser->unescaped` has room for a whole head, so the slices into it stay valid. */
static bool unescape(struct stomp_parser *parser, struct slice *text, struct error *error)
{
    struct buffer *out = parser->unescaped;
    size_t start = out->size;
    for (struct reader rest = reader_of(*text); rest.left > 0;) {
        uint8_t byte = read_u8(&rest);
        if (byte == '\\') {
            uint8_t code = read_u8(&rest);
            if (code == 'n')
                byte = '\n';
            else if (code == 'c')
                byte = ':';
            else if (code == 'r' && parser->version == STOMP_1_2)
                byte = '\r';
            else if (code != '\\')
                return error_set_code(error, STOMP_MALFORMED,
                                      "a header has a backslash that starts no escape sequence");
        }
        out->data[out->size++] = byte;
    }
    *text = slice_of(out->data + start, out->size - start);
    return true;
}

static bool add_header(struct stomp_parser *parser, struct stomp_frame *frame, struct slice line,
                       const uint8_t *colon, struct error *error)
{
    if (!colon || colon == line.data)
        return error_set_code(error, STOMP_MALFORMED, "a header lacks its %s",
                              colon ? "name" : "colon");
    if (frame->header_count == STOMP_HEADERS_MAX)
        return parser->lenient_head_max_bytes > 0 ||
               error_set_code(error, STOMP_TOO_LARGE, "the frame has more than %d headers",
                              STOMP_HEADERS_MAX);
    size_t name_size = (size_t)(colon - line.data);
    frame->name_sizes |= stomp_name_size_bit(name_size);
    frame->headers[frame->header_count++] = (struct stomp_header){
        slice_of(line.data, name_size),
        slice_of(colon + 1, line.size - name_size - 1),
    };
    return true;
}

__attribute__((noinline)) static bool unescape_headers(struct stomp_parser *parser,
                                                       struct stomp_frame *frame, size_t head_size,
                                                       struct error *error)
{
    parser->unescaped->size = 0;
    buffer_reserve(parser->unescaped, head_size);
    frame->name_sizes = UINT64_MAX;
    for (size_t i = 0; i < frame->header_count; i++)
        if (!unescape(parser, &frame->headers[i].name, error) ||
            !unescape(parser, &frame->headers[i].value, error))
            return false;
    return true;
}

/* Before 1.2 a CR belongs to the value, unless the frame's first line shows that it uses CRLF.
 * That is also how CONNECT is read, before there is a version. */
HOT_PATH static enum stomp_parse_result parse_head(struct stomp_parser *parser,
                                                   struct reader *input, struct stomp_frame *frame,
                                                   struct error *error)
{
    size_t max_bytes = MAX(parser->lenient_head_max_bytes, (size_t)STOMP_HEAD_MAX_BYTES);
    struct slice window = slice_of(input->next, MIN(input->left, max_bytes));
    struct scan scan = {marks_of(window), .next = window.data};
    struct slice line = {0};
    bool has_ended = false;
    frame->header_count = frame->name_sizes = 0;
    read_line(&scan, &line);
    frame->command = without_cr(line);
    bool drops_cr = parser->version == STOMP_1_2 || frame->command.size < line.size;
    while (!has_ended && read_line(&scan, &line)) {
        has_ended = without_cr(line).size == 0;
        if (!has_ended &&
            !add_header(parser, frame, drops_cr ? without_cr(line) : line, scan.colon, error))
            return STOMP_FAILED;
    }

    if (scan.has_nul)
        return fail(error, STOMP_MALFORMED, "a NUL came before the blank line after the headers");
    if (!has_ended && window.size < max_bytes)
        return STOMP_INCOMPLETE;
    if (!has_ended)
        return fail(error, STOMP_TOO_LARGE, "the command and headers take more than %zu bytes",
                    max_bytes);
    size_t size = read_bytes(input, (size_t)(scan.next - window.data)).size;
    bool is_escaped = scan.has_backslash && parser->version != STOMP_1_0;
    return !is_escaped || unescape_headers(parser, frame, size, error) ? STOMP_PARSED
                                                                       : STOMP_FAILED;
}

static bool check_body_size(const struct stomp_parser *parser, uint64_t size, struct error *error)
{
    return size <= parser->body_max_bytes ||
           error_set_code(error, STOMP_TOO_LARGE, "the body has more than %" PRIu64 " bytes",
                          parser->body_max_bytes);
}

/* Some clients copy a MESSAGE's content-length to its ACK, which has no body. */
static bool find_body_size(const struct stomp_parser *parser, const struct stomp_frame *frame,
                           uint64_t *size, struct error *error)
{
    bool has_body = slice_equals(frame->command, SLICE("SEND")) ||
                    slice_equals(frame->command, SLICE("MESSAGE")) ||
                    slice_equals(frame->command, SLICE("ERROR"));
    const struct slice *length = has_body ? stomp_header(frame, SLICE("content-length")) : NULL;
    *size = ENDS_AT_NUL;
    if (!length)
        return true;
    if (!decimal_parse_clamped(*length, size))
        return error_set_code(error, STOMP_MALFORMED, "content-length is '%.*s', not a number",
                              SLICE_ARGS(*length));
    return check_body_size(parser, *size, error);
}

/* Takes the rest of a body that has `had_bytes` so far. When that is all, it takes the NUL too. */
static enum stomp_parse_result parse_body(const struct stomp_parser *parser, struct reader *input,
                                          uint64_t size, size_t had_bytes, struct slice *part,
                                          struct error *error)
{
    uint64_t missing = size - had_bytes;
    if (size == ENDS_AT_NUL) {
        const uint8_t *nul = input->left > 0 ? memchr(input->next, '\0', input->left) : NULL;
        missing = nul ? (size_t)(nul - input->next) : input->left;
        if (!check_body_size(parser, had_bytes + missing, error))
            return STOMP_FAILED;
    }
    *part = read_bytes(input, MIN(missing, input->left));
    if (input->left == 0)
        return STOMP_INCOMPLETE;
    if (read_u8(input) != '\0')
        return fail(error, STOMP_MALFORMED,
                    "no NUL follows the %" PRIu64 " bytes of content-length", size);
    return STOMP_PARSED;
}

static enum stomp_parse_result continue_held(struct stomp_parser *parser, struct reader *input,
                                             struct stomp_frame *frame, struct error *error)
{
    struct slice part = {0};
    enum stomp_parse_result result =
        parse_body(parser, input, parser->held_body_size, parser->held_body.size, &part, error);
    put_bytes(&parser->held_body, part);
    if (result == STOMP_INCOMPLETE)
        return result;
    struct reader head = reader_of(buffer_slice(&parser->held_head));
    parse_head(parser, &head, frame, error);
    frame->body = buffer_slice(&parser->held_body);
    parser->is_in_body = false;
    return result;
}

static void skip_heartbeats(struct reader *input)
{
    while (input->left > 0 && (*input->next == '\n' || *input->next == '\r'))
        read_u8(input);
}

bool stomp_is_about_to_parse(const struct stomp_parser *parser, struct reader input,
                             struct slice command)
{
    skip_heartbeats(&input);
    return !parser->is_in_body && slice_starts_with(read_rest(&input), command);
}

enum stomp_parse_result stomp_parse(struct stomp_parser *parser, struct reader *input,
                                    struct stomp_frame *frame, struct error *error)
{
    if (parser->is_in_body)
        return continue_held(parser, input, frame, error);
    stomp_parser_end_frame(parser);
    skip_heartbeats(input);
    if (input->left == 0)
        return STOMP_INCOMPLETE;

    const uint8_t *start = input->next;
    enum stomp_parse_result result = parse_head(parser, input, frame, error);
    if (result != STOMP_PARSED)
        return result;
    size_t head_size = (size_t)(input->next - start);
    uint64_t body_size;
    if (!find_body_size(parser, frame, &body_size, error))
        return STOMP_FAILED;
    result = parse_body(parser, input, body_size, 0, &frame->body, error);
    if (result == STOMP_INCOMPLETE) {
        put_bytes(&parser->held_head, slice_of(start, head_size));
        put_bytes(&parser->held_body, frame->body);
        parser->is_in_body = true;
        parser->held_body_size = body_size;
    }
    return result;
}

/* What stands for `byte`, or nothing if it stands for itself. STOMP has no way to write a NUL,
 * and 1.0 none to write a line break, so those get the nearest thing. */
static struct slice escape_of(uint8_t byte, enum stomp_version version, bool is_name)
{
    switch (byte) {
    case '\0':
        return SLICE(REPLACEMENT_CHARACTER);
    case '\n':
        return SLICE("\\n");
    case '\r':
        return version == STOMP_1_1 ? SLICE("") : SLICE("\\r");
    case ':':
        return version != STOMP_1_0 || is_name ? SLICE("\\c") : SLICE("");
    case '\\':
        return version != STOMP_1_0 ? SLICE("\\\\") : SLICE("");
    default:
        return SLICE("");
    }
}

static void put_escaped(struct buffer *out, struct slice text, enum stomp_version version,
                        bool is_name)
{
    uint8_t *cursor = buffer_reserve(out, text.size * SLICE(REPLACEMENT_CHARACTER).size);
    for (size_t i = 0; i < text.size; i++) {
        struct slice escape = escape_of(text.data[i], version, is_name);
        if (escape.size == 0)
            write_u8(&cursor, text.data[i]);
        for (size_t j = 0; j < escape.size; j++)
            write_u8(&cursor, escape.data[j]);
    }
    buffer_end_at(out, cursor);
}

void stomp_put_header(struct buffer *out, enum stomp_version version, struct slice name,
                      struct slice value)
{
    put_escaped(out, name, version, true);
    put_u8(out, ':');
    put_escaped(out, value, version, false);
    put_u8(out, '\n');
}

void stomp_put_number_header(struct buffer *out, struct slice name, uint64_t value)
{
    put_bytes(out, name);
    put_u8(out, ':');
    put_decimal(out, value);
    put_u8(out, '\n');
}

void stomp_put_body(struct buffer *out, struct slice body)
{
    if (body.size > 0)
        stomp_put_number_header(out, SLICE("content-length"), body.size);
    put_u8(out, '\n');
    put_bytes(out, body);
    put_u8(out, '\0');
}
