#include "maintenance/progress.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define ERASE_LINE "\r\033[K"

enum {
    QUIET_MS = 1000,
    TERMINAL_INTERVAL_MS = 200,
    LINE_INTERVAL_MS = 5000,
};

static uint64_t now_ms(void)
{
    struct clock clock;
    clock_update(&clock);
    return clock.now_ms;
}

void progress_init(struct progress *progress, FILE *out)
{
    *progress = (struct progress){
        .out = out, .is_terminal = isatty(fileno(out)), .due_ms = now_ms() + QUIET_MS};
}

void progress_begin(struct progress *progress, const char *activity, uint64_t total_bytes)
{
    progress->activity = activity;
    progress->done_bytes = 0;
    progress->total_bytes = total_bytes;
}

void progress_advance(struct progress *progress, uint64_t bytes)
{
    progress->done_bytes = MIN(progress->done_bytes + bytes, progress->total_bytes);
    if (!progress->out || progress->total_bytes == 0 || now_ms() < progress->due_ms)
        return;
    bool is_terminal = progress->is_terminal;
    fprintf(progress->out, "%s%s: %" PRIu64 "%% (%" PRIu64 " of %" PRIu64 " MiB)%s",
            is_terminal ? ERASE_LINE : "", progress->activity,
            progress->done_bytes * 100 / progress->total_bytes, progress->done_bytes / MIB,
            progress->total_bytes / MIB, is_terminal ? "" : "\n");
    fflush(progress->out);
    progress->has_open_line = is_terminal;
    progress->due_ms = now_ms() + (is_terminal ? TERMINAL_INTERVAL_MS : LINE_INTERVAL_MS);
}

void progress_clear(struct progress *progress)
{
    if (progress->has_open_line)
        fputs(ERASE_LINE, progress->out);
    progress->has_open_line = false;
}
