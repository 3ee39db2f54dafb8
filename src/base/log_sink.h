/* A thread that writes log lines, so that nobody else waits for a slow disk or a full pipe. What it
 * can't keep up with is left out and counted. Any thread may call it. */
#pragma once

#include "base/error.h"
#include "base/logger.h"

enum {
    LOG_SINK_BACKLOG_MAX_BYTES = 1024 * 1024,
    LOG_LINES_PER_SECOND_MAX = 1000, /* of one kind */
};

/* Writes to `logger->fd`, and has `logger` use it. */
bool log_sink_start(struct logger *logger, struct error *error);
/* Gives the last lines a second to get out. `logger` then writes directly again. */
void log_sink_stop(struct logger *logger);
/* The first half of that, for a process that is about to end. */
void log_sink_drain(struct log_sink *sink);

/* Whether one more line of a kind may be written now. `kind` is only compared. */
bool log_sink_admits(struct log_sink *sink, const void *kind);
void log_sink_put(struct log_sink *sink, struct slice line);
