#include "cli/checkup.h"

#include <stdarg.h>

void checkup_report(struct checkup *checkup, enum finding finding, const char *format, ...)
{
    static const char *const labels[] = {"ok", "note", "FIX"};
    char text[2 * ERROR_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct buffer line = {0};
    logger_put_escaped(&line, slice_of_text(text), LOGGER_PLAIN);
    printf("%-4s  %.*s\n", labels[finding], SLICE_ARGS(buffer_slice(&line)));
    fflush(stdout);
    buffer_free(&line);
    checkup->fault_count += finding == FINDING_FAULT;
}
