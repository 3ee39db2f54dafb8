#include "migrate/report.h"

#include <stdarg.h>
#include <unistd.h>

#include "base/logger.h"
#include "base/memory.h"
#include "bench/clock.h"

#define CLEAR_LINE "\r\033[K"
/* A line that wrapped could not be cleared. */
#define WITHOUT_WRAPPING(text) "\033[?7l" text "\033[?7h"

enum {
    TERMINAL_PROGRESS_MS = 200,
    LOGGED_PROGRESS_MS = 2000,
};

void report_init(struct report *report, bool prints_lines)
{
    *report = (struct report){
        .prints_lines = prints_lines,
        .json =
            memory_check(json_pack("{s{}s[]s[]s[]}", "definitions", "queues", "problems", "notes")),
        .progress_ns = bench_now_ns(),
    };
}

void report_free(struct report *report)
{
    json_decref(report->json);
}

void report_end_progress(struct report *report)
{
    if (report->shows_progress)
        fputs(CLEAR_LINE, stderr);
    report->shows_progress = false;
}

__attribute__((format(printf, 4, 0))) static void
add(struct report *report, const char *list, const char *lead, const char *format, va_list values)
{
    struct buffer line = {0};
    logger_put_formatted(&line, format, values);
    if (list)
        json_array_append_new(json_object_get(report->json, list),
                              json_stringn((const char *)line.data, line.size));
    if (report->prints_lines) {
        report_end_progress(report);
        printf("%s%.*s\n", lead, SLICE_ARGS(buffer_slice(&line)));
        fflush(stdout);
    }
    buffer_free(&line);
}

void report_line(struct report *report, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add(report, NULL, "", format, values);
    va_end(values);
}

void report_problem(struct report *report, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add(report, "problems", "problem: ", format, values);
    va_end(values);
}

void report_note(struct report *report, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add(report, "notes", "note: ", format, values);
    va_end(values);
}

void report_progress(struct report *report, const char *format, ...)
{
    bool is_terminal = isatty(STDERR_FILENO);
    uint64_t pause_ms = is_terminal ? TERMINAL_PROGRESS_MS : LOGGED_PROGRESS_MS;
    if (bench_now_ns() - report->progress_ns < pause_ms * NS_PER_MS)
        return;
    struct buffer line = {0};
    va_list values;
    va_start(values, format);
    logger_put_formatted(&line, format, values);
    va_end(values);
    fprintf(stderr, is_terminal ? CLEAR_LINE WITHOUT_WRAPPING("%.*s") : "%.*s\n",
            SLICE_ARGS(buffer_slice(&line)));
    buffer_free(&line);
    report->progress_ns = bench_now_ns();
    report->shows_progress = is_terminal;
}

size_t report_problem_count(const struct report *report)
{
    return json_array_size(json_object_get(report->json, "problems"));
}
