#include "base/logger.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/audit_trail.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/log_sink.h"
#include "base/memory.h"
#include "base/rfc3339.h"

enum {
    MESSAGE_MAX_BYTES = 2048,
};

const char *logger_level_name(enum logger_level level)
{
    static const char *const names[] = {"trace", "debug", "info", "warn", "error"};
    return names[level];
}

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
        else if (slice_equals(character, SLICE("\u2028")) ||
                 slice_equals(character, SLICE("\u2029")))
            buffer_printf(line, "\\u202%x", last & 0xF); /* some readers break lines there */
        else if (json && (last == '"' || last == '\\'))
            buffer_printf(line, "\\%c", last);
        else
            put_bytes(line, character);
        text = slice_of(text.data + character.size, text.size - character.size);
    }
}

static void put_time(struct buffer *line)
{
    struct clock clock;
    clock_update(&clock);
    rfc3339_put(line, clock.wall_ms);
}

/* A pipe takes up to PIPE_BUF in one piece, whoever else writes to it. */
void logger_write_lines(const struct logger *logger, struct slice lines)
{
    while (lines.size > 0) {
        const uint8_t *end = memrchr(lines.data, '\n', MIN(lines.size, PIPE_BUF));
        ssize_t count =
            write(logger->fd, lines.data, end ? (size_t)(end + 1 - lines.data) : lines.size);
        if (count >= 0)
            lines = slice_of(lines.data + count, lines.size - (size_t)count);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = logger->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

static void put_field(struct buffer *line, const char *name, struct slice value, bool json)
{
    if (value.size == 0)
        return;
    buffer_printf(line, json ? ",\"%s\":\"" : "%s=\"", name);
    logger_put_escaped(line, slice_of(value.data, MIN(value.size, AUDIT_FIELD_MAX_BYTES)),
                       LOGGER_JSON);
    put_bytes(line, json ? SLICE("\"") : SLICE("\" "));
}

static void put_event(struct buffer *line, const struct audit_event *event, bool json)
{
    put_field(line, "audit", slice_of_text(event->name), json);
    put_field(line, "protocol", slice_of_text(event->protocol ? event->protocol : ""), json);
    put_field(line, "peer", slice_of_text(event->peer ? event->peer : ""), json);
    put_field(line, "user", event->user, json);
    put_field(line, "vhost", event->vhost, json);
}

/* The message comes last, so that in plain text nothing in it can pass for a field. */
__attribute__((format(printf, 4, 0))) static void write_line(const struct logger *logger,
                                                             enum logger_level level,
                                                             const struct audit_event *event,
                                                             const char *format, va_list arguments)
{
    if (level < logger->level ||
        (logger->sink && !log_sink_admits(logger->sink, event ? event->name : format)))
        return;
    char message[MESSAGE_MAX_BYTES];
    vsnprintf(message, sizeof message, format, arguments);

    bool json = logger->format == LOGGER_JSON;
    struct buffer line = {0};
    put_bytes(&line, json ? SLICE("{\"time\":\"") : SLICE(""));
    put_time(&line);
    buffer_printf(&line, json ? "\",\"level\":\"%s\"" : " %-5s ", logger_level_name(level));
    if (event)
        put_event(&line, event, json);
    put_bytes(&line, json ? SLICE(",\"message\":\"") : SLICE(""));
    logger_put_escaped(&line, slice_of_text(message), logger->format);
    put_bytes(&line, json ? SLICE("\"}\n") : SLICE("\n"));

    if (logger->sink)
        log_sink_put(logger->sink, buffer_slice(&line));
    else
        logger_write_lines(logger, buffer_slice(&line));
    buffer_free(&line);
}

void logger_write(const struct logger *logger, enum logger_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(logger, level, NULL, format, arguments);
    va_end(arguments);
}

void logger_audit(const struct logger *logger, enum logger_level level,
                  const struct audit_event *event, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(logger, level, event, format, arguments);
    va_end(arguments);
    if (!logger->trail || level < LOGGER_INFO)
        return;
    char message[AUDIT_MESSAGE_MAX_BYTES];
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    audit_trail_add(logger->trail, level, event, slice_of_text(message));
}

void logger_put_formatted(struct buffer *line, const char *format, va_list arguments)
{
    char text[2 * ERROR_MAX_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    logger_put_escaped(line, slice_of_text(text), LOGGER_PLAIN);
}
