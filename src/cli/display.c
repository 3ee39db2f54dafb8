#include "cli/display.h"

#include "base/logger.h"

void display_put_harmless(struct buffer *out, struct slice text)
{
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != '\n' && text.data[i] != '\t')
            continue;
        logger_put_escaped(out, slice_of(text.data + start, i - start), LOGGER_PLAIN);
        put_u8(out, text.data[i]);
        start = i + 1;
    }
    if (start < text.size)
        logger_put_escaped(out, slice_of(text.data + start, text.size - start), LOGGER_PLAIN);
}

/* Escaped wherever they go, so that each is one line. */
static void put_headers(struct buffer *out, const struct stomp_frame *message)
{
    for (size_t i = 0; i < message->header_count; i++) {
        logger_put_escaped(out, message->headers[i].name, LOGGER_PLAIN);
        put_u8(out, ':');
        logger_put_escaped(out, message->headers[i].value, LOGGER_PLAIN);
        put_u8(out, '\n');
    }
    put_u8(out, '\n');
}

void display_put(const struct display *display, const struct stomp_frame *message,
                 struct buffer *out)
{
    struct slice body = message->body;
    if (display->with_headers)
        put_headers(out, message);
    if (display->is_terminal)
        display_put_harmless(out, body);
    else
        put_bytes(out, body);
    if (!display->is_raw && (body.size == 0 || body.data[body.size - 1] != '\n'))
        put_u8(out, '\n');
    if (display->with_headers && !display->is_raw)
        put_u8(out, '\n');
}
