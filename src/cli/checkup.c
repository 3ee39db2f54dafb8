#include "cli/checkup.h"

#include <stdarg.h>

void checkup_report(struct checkup *checkup, enum finding finding, const char *format, ...)
{
    static const char *const labels[] = {"ok", "note", "FIX"};
    struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    logger_put_formatted(&line, format, arguments);
    va_end(arguments);
    printf("%-4s  %.*s\n", labels[finding], SLICE_ARGS(buffer_slice(&line)));
    fflush(stdout);
    buffer_free(&line);
    checkup->fault_count += finding == FINDING_FAULT;
}
