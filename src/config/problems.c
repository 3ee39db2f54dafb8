#include "config/problems.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/logger.h"
#include "base/memory.h"
#include "config/secrets.h"

enum {
    EXCERPT_MAX_BYTES = 80,
    MESSAGE_MAX_BYTES = 2048,
};

void config_problem_add(struct buffer *problems, struct config_place place, const char *format, ...)
{
    char message[MESSAGE_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    logger_put_escaped(problems, slice_of_text(place.source), LOGGER_PLAIN);
    if (place.line > 0)
        buffer_printf(problems, ":%zu", place.line);
    put_bytes(problems, SLICE(": "));
    logger_put_escaped(problems, slice_of_text(message), LOGGER_PLAIN);
    put_u8(problems, '\n');
}

void config_put_excerpt(struct buffer *line, struct slice text)
{
    size_t size = secret_offset(text);
    if (size == text.size && secret_may_be_hash(text))
        size = 0;
    size = MIN(size, secret_offset_in_url(text));
    if (size > EXCERPT_MAX_BYTES) {
        size = EXCERPT_MAX_BYTES;
        while (size > 0 && (text.data[size] & 0xC0) == 0x80)
            size--;
    }
    /* Escaped already here, because a NUL would end the "%.*s" that the line goes through. */
    logger_put_escaped(line, slice_of(text.data, size), LOGGER_PLAIN);
    if (size < text.size)
        put_bytes(line, SLICE("..."));
}

void config_put_separator(struct buffer *line, size_t index, size_t count)
{
    if (index > 0)
        put_bytes(line, index + 1 == count ? SLICE(" or ") : SLICE(", "));
}
