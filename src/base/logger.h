/* Log lines for operators. Whatever bytes a message holds, it comes out as one line of UTF-8. */
#pragma once

#include <stdarg.h>

#include "base/buffer.h"

enum logger_level {
    LOGGER_TRACE,
    LOGGER_DEBUG,
    LOGGER_INFO,
    LOGGER_WARN,
    LOGGER_ERROR,
};

enum logger_format {
    LOGGER_JSON,
    LOGGER_PLAIN,
};

struct logger {
    int fd;
    _Atomic enum logger_level level; /* a reload changes it */
    enum logger_format format;
    struct log_sink *sink;     /* without one, the caller writes */
    struct audit_trail *trail; /* may be NULL */
};

/* Who did or was refused what. Empty fields are left out. */
struct audit_event {
    const char *name; /* a literal */
    const char *protocol;
    const char *peer;
    struct slice user;
    struct slice vhost;
};

__attribute__((format(printf, 3, 4))) void
logger_write(const struct logger *logger, enum logger_level level, const char *format, ...);

/* A line of the audit trail, which has the event's fields beside its message. From LOGGER_INFO
 * up, `trail` gets it at any level of the logger's. Loop thread only. */
__attribute__((format(printf, 4, 5))) void logger_audit(const struct logger *logger,
                                                        enum logger_level level,
                                                        const struct audit_event *event,
                                                        const char *format, ...);
/* For the sink: whole lines, straight to the descriptor. */
void logger_write_lines(const struct logger *logger, struct slice lines);

#define log_trace(logger, ...) logger_write(logger, LOGGER_TRACE, __VA_ARGS__)
#define log_debug(logger, ...) logger_write(logger, LOGGER_DEBUG, __VA_ARGS__)
#define log_info(logger, ...) logger_write(logger, LOGGER_INFO, __VA_ARGS__)
#define log_warn(logger, ...) logger_write(logger, LOGGER_WARN, __VA_ARGS__)
#define log_error(logger, ...) logger_write(logger, LOGGER_ERROR, __VA_ARGS__)

const char *logger_level_name(enum logger_level level);
/* Appends `text` with control characters and broken UTF-8 escaped, as `format` needs it. */
void logger_put_escaped(struct buffer *line, struct slice text, enum logger_format format);
/* The same for a terminal, of a message that is yet to be formatted. A very long one is cut. */
__attribute__((format(printf, 2, 0))) void
logger_put_formatted(struct buffer *line, const char *format, va_list arguments);
