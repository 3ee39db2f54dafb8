#include "base/logger.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    MESSAGE_MAX_BYTES = 2048
};

static const char *const level_names[] = {"trace", "debug", "info", "warn", "error"};

static bool is_control(struct slice character)
{
    const uint8_t *bytes = character.data;
    if (character.size == 1)
        return bytes[0] < 0x20 || bytes[0] == 0x7F;
    return character.size == 2 && bytes[0] == 0xC2 && bytes[1] < 0xA0;
}

void logger_put_escaped(struct buffer *line, struct slice text, enum logger_format format)
{
    bool json = format == LOGGER_JSON;
    while (text.size > 0) {
        size_t size = slice_utf8_character_size(text);
        struct slice character = slice_of(text.data, size > 0 ? size : 1);
        uint8_t last = character.data[character.size - 1];

        if (size == 0 && json)
            put_bytes(line, SLICE("\\ufffd"));
        else if (size == 0 || is_control(character))
            buffer_printf(line, json ? "\\u%04x" : "\\x%02x", last);
        else if (json && (last == '"' || last == '\\'))
            buffer_printf(line, "\\%c", last);
        else
            put_bytes(line, character);
        text = slice_of(text.data + character.size, text.size - character.size);
    }
}

static void put_time(struct buffer *line)
{
    struct timespec now;
    struct tm utc;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));
    buffer_printf(line, "%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

void logger_write(const struct logger *logger, enum logger_level level, const char *format, ...)
{
    if (level < logger->level)
        return;

    char message[MESSAGE_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    bool json = logger->format == LOGGER_JSON;
    struct buffer line = {0};
    put_bytes(&line, json ? SLICE("{\"time\":\"") : SLICE(""));
    put_time(&line);
    buffer_printf(&line, json ? "\",\"level\":\"%s\",\"message\":\"" : " %-5s ",
                  level_names[level]);
    logger_put_escaped(&line, slice_of_text(message), logger->format);
    put_bytes(&line, json ? SLICE("\"}\n") : SLICE("\n"));

    while (write(logger->fd, line.data, line.size) < 0 && errno == EINTR)
        continue;
    buffer_free(&line);
}
