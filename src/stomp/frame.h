/* STOMP's frames, for both ends of a connection. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/reader.h"

enum stomp_version {
    STOMP_1_0, /* also for CONNECT and CONNECTED, whose headers are never escaped */
    STOMP_1_1,
    STOMP_1_2,
};

enum {
    STOMP_HEADERS_MAX = 64,
    STOMP_HEAD_MAX_BYTES = 8192, /* the command and the headers, through the blank line */
};

/* Values of `error.code`. */
enum {
    STOMP_MALFORMED = 100,
    STOMP_TOO_LARGE,
};

struct stomp_header {
    struct slice name;
    struct slice value;
};

/* Its slices last until the next call to the parser, or until the input changes. */
struct stomp_frame {
    struct slice command;
    struct slice body;
    size_t header_count;
    uint64_t name_sizes; /* has the bit of each name, so that most absent ones need no search */
    struct stomp_header headers[STOMP_HEADERS_MAX]; /* unescaped, and with any repeats */
};

/* Set the first three fields, and leave the rest zero. */
struct stomp_parser {
    enum stomp_version version;
    uint64_t body_max_bytes;
    struct buffer *unescaped; /* scratch, which parsers may share */
    /* For reading a server, which may send more headers than it takes: those past the limit are
     * dropped, and the head may be of any size up to this. 0 applies the limits above. */
    size_t lenient_head_max_bytes;

    /* A frame whose body didn't come all at once. */
    struct buffer held_head;
    struct buffer held_body; /* the caller may take it, once the frame is parsed */
    bool is_in_body;
    uint64_t held_body_size; /* UINT64_MAX if it ends at a NUL */
};

enum stomp_parse_result {
    STOMP_PARSED,
    STOMP_INCOMPLETE, /* what is left of the input must be offered again, with more behind it */
    STOMP_FAILED,     /* the frame has the headers that were read, if any */
};

/* Reads the next frame, and the heart-beats before it. A frame that is all there is not copied. */
enum stomp_parse_result stomp_parse(struct stomp_parser *parser, struct reader *input,
                                    struct stomp_frame *frame, struct error *error);
void stomp_parser_free(struct stomp_parser *parser);
/* Whether `input` starts a new frame, with that command. */
bool stomp_is_about_to_parse(const struct stomp_parser *parser, struct reader input,
                             struct slice command);

/* Frees the memory of the frame that was just parsed, without waiting for the next. */
static inline void stomp_parser_end_frame(struct stomp_parser *parser)
{
    if (!parser->held_head.data)
        return;
    buffer_free(&parser->held_head);
    buffer_free(&parser->held_body);
}

static inline uint64_t stomp_name_size_bit(size_t size)
{
    return UINT64_C(1) << size % 64;
}

/* The first header of that name, or NULL. */
static inline const struct slice *stomp_header(const struct stomp_frame *frame, struct slice name)
{
    if (!(frame->name_sizes & stomp_name_size_bit(name.size)))
        return NULL;
    for (size_t i = 0; i < frame->header_count; i++)
        if (slice_equals(frame->headers[i].name, name))
            return &frame->headers[i].value;
    return NULL;
}

/* No name or value can end the header or the frame, in any version. */
void stomp_put_header(struct buffer *out, enum stomp_version version, struct slice name,
                      struct slice value);
void stomp_put_number_header(struct buffer *out, struct slice name, uint64_t value);
/* The blank line, the body and the NUL. Adds `content-length` unless the body is empty. */
void stomp_put_body(struct buffer *out, struct slice body);
