/* Log lines for operators. Whatever bytes a message holds, it comes out as one line of UTF-8. */
#pragma once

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
    enum logger_level level;
    enum logger_format format;
};

__attribute__((format(printf, 3, 4))) void
logger_write(const struct logger *logger, enum logger_level level, const char *format, ...);

#define log_trace(logger, ...) logger_write(logger, LOGGER_TRACE, __VA_ARGS__)
#define log_debug(logger, ...) logger_write(logger, LOGGER_DEBUG, __VA_ARGS__)
#define log_info(logger, ...) logger_write(logger, LOGGER_INFO, __VA_ARGS__)
#define log_warn(logger, ...) logger_write(logger, LOGGER_WARN, __VA_ARGS__)
#define log_error(logger, ...) logger_write(logger, LOGGER_ERROR, __VA_ARGS__)

/* Appends `text` with control characters and broken UTF-8 escaped, as `format` needs it. */
void logger_put_escaped(struct buffer *line, struct slice text, enum logger_format format);
