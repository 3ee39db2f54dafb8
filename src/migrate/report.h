/* What a migration has done: in lines as it goes, and as JSON at its end. All text is escaped. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct report {
    bool prints_lines;
    json_t *json; /* with `definitions`, `queues`, `problems` and `notes` */
    uint64_t progress_ns;
    bool shows_progress; /* on the terminal's last line */
};

void report_init(struct report *report, bool prints_lines);
void report_free(struct report *report);

__attribute__((format(printf, 2, 3))) void report_line(struct report *report, const char *format,
                                                       ...);
/* What was not moved. With one of these, the migration is incomplete. */
__attribute__((format(printf, 2, 3))) void report_problem(struct report *report, const char *format,
                                                          ...);
/* What the operator should know. */
__attribute__((format(printf, 2, 3))) void report_note(struct report *report, const char *format,
                                                       ...);
/* On standard error, if it is time for that. */
__attribute__((format(printf, 2, 3))) void report_progress(struct report *report,
                                                           const char *format, ...);
void report_end_progress(struct report *report);

size_t report_problem_count(const struct report *report);
