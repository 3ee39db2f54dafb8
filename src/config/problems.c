#include "config/problems.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/logger.h"

enum {
    EXCERPT_MAX_BYTES = 80,
    MESSAGE_MAX_BYTES = 2048,
};

static const char pem_marker[] = "-----BEGIN";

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

const uint8_t *config_find_pem(struct slice text)
{
    return text.size > 0 ? memmem(text.data, text.size, pem_marker, strlen(pem_marker)) : NULL;
}

void config_put_excerpt(struct buffer *line, struct slice text)
{
    /* A private key or a hash that was put in the wrong place is still a secret. */
    const uint8_t *pem = config_find_pem(text);
    size_t size = pem ? (size_t)(pem - text.data) + strlen(pem_marker) : text.size;
    const uint8_t *hash = size > 0 ? memmem(text.data, size, "$2", 2) : NULL;
    if (hash && hash + 4 < text.data + size && hash[3] == '$')
        size = (size_t)(hash + 4 - text.data);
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
