#include "base/log_sink.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "base/thread.h"

enum {
    KINDS_MAX = 64 /* in one second; the last takes all further ones */
};

struct log_sink {
    struct logger direct;
    pthread_t thread;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t has_changed;
    struct buffer backlog;
    bool is_writing;
    bool must_stop;
    uint64_t left_out_count;
    struct timespec report_at; /* of those */

    time_t second;
    size_t kind_count;
    struct {
        const void *kind;
        uint32_t line_count;
    } kinds[KINDS_MAX];
};

static struct timespec in_seconds(time_t seconds)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    time.tv_sec += seconds;
    return time;
}

/* Returns false once the time has come. */
static bool wait_until(struct log_sink *sink, const struct timespec *time)
{
    return pthread_cond_timedwait(&sink->has_changed, &sink->mutex, time) == 0;
}

static void write_backlog(struct log_sink *sink, bool reports)
{
    struct buffer lines = sink->backlog;
    uint64_t left_out_count = reports ? sink->left_out_count : 0;
    sink->backlog = (struct buffer){0};
    sink->left_out_count -= left_out_count;
    sink->is_writing = true;
    pthread_mutex_unlock(&sink->mutex);

    logger_write_lines(&sink->direct, buffer_slice(&lines));
    buffer_free(&lines);
    if (left_out_count > 0)
        log_warn(&sink->direct, "%" PRIu64 " lines were left out: they came too fast",
                 left_out_count);

    pthread_mutex_lock(&sink->mutex);
    sink->is_writing = false;
    pthread_cond_broadcast(&sink->has_changed);
}

static void *work(void *argument)
{
    struct log_sink *sink = argument;
    pthread_mutex_lock(&sink->mutex);
    while (!sink->must_stop) {
        bool has_left_out = sink->left_out_count > 0;
        if (sink->backlog.size > 0)
            write_backlog(sink, has_left_out && in_seconds(0).tv_sec > sink->report_at.tv_sec);
        else if (!has_left_out)
            pthread_cond_wait(&sink->has_changed, &sink->mutex);
        else if (!wait_until(sink, &sink->report_at))
            write_backlog(sink, true);
    }
    pthread_mutex_unlock(&sink->mutex);
    return NULL;
}

bool log_sink_start(struct logger *logger, struct error *error)
{
    struct log_sink *sink = memory_alloc(sizeof *sink);
    *sink = (struct log_sink){
        .direct = {.fd = logger->fd, .level = LOGGER_WARN, .format = logger->format},
        .mutex = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&sink->has_changed, &attributes);
    pthread_condattr_destroy(&attributes);
    if (!thread_start(&sink->thread, "stoatmq-log", work, sink, error)) {
        free(sink);
        return false;
    }
    logger->sink = sink;
    return true;
}

static bool drain(struct log_sink *sink)
{
    struct timespec deadline = in_seconds(1);
    sink->report_at = (struct timespec){0};
    pthread_cond_broadcast(&sink->has_changed);
    while (sink->backlog.size > 0 || sink->left_out_count > 0 || sink->is_writing)
        if (!wait_until(sink, &deadline))
            return false;
    return true;
}

void log_sink_drain(struct log_sink *sink)
{
    pthread_mutex_lock(&sink->mutex);
    drain(sink);
    pthread_mutex_unlock(&sink->mutex);
}

/* A thread that is stuck in a write keeps the sink, until the process ends. */
void log_sink_stop(struct logger *logger)
{
    struct log_sink *sink = logger->sink;
    logger->sink = NULL;
    pthread_mutex_lock(&sink->mutex);
    bool is_idle = drain(sink);
    sink->must_stop = true;
    pthread_cond_broadcast(&sink->has_changed);
    pthread_mutex_unlock(&sink->mutex);
    if (!is_idle) {
        pthread_detach(sink->thread);
        return;
    }
    pthread_join(sink->thread, NULL);
    free(sink);
}

static void leave_out(struct log_sink *sink)
{
    if (sink->left_out_count++ > 0)
        return;
    sink->report_at = in_seconds(1);
    pthread_cond_broadcast(&sink->has_changed);
}

static uint32_t *line_count_of(struct log_sink *sink, const void *kind)
{
    size_t index = 0;
    while (index < sink->kind_count && index < KINDS_MAX - 1 && sink->kinds[index].kind != kind)
        index++;
    if (index == sink->kind_count) {
        sink->kinds[sink->kind_count++].kind = kind;
        sink->kinds[index].line_count = 0;
    }
    return &sink->kinds[index].line_count;
}

bool log_sink_admits(struct log_sink *sink, const void *kind)
{
    time_t second = in_seconds(0).tv_sec;
    pthread_mutex_lock(&sink->mutex);
    if (second > sink->second) {
        sink->second = second;
        sink->kind_count = 0;
    }
    bool admits = ++*line_count_of(sink, kind) <= LOG_LINES_PER_SECOND_MAX;
    if (!admits)
        leave_out(sink);
    pthread_mutex_unlock(&sink->mutex);
    return admits;
}

void log_sink_put(struct log_sink *sink, struct slice line)
{
    pthread_mutex_lock(&sink->mutex);
    if (sink->backlog.size + line.size <= LOG_SINK_BACKLOG_MAX_BYTES)
        put_bytes(&sink->backlog, line);
    else
        leave_out(sink);
    pthread_mutex_unlock(&sink->mutex);
    pthread_cond_broadcast(&sink->has_changed);
}
