#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "cli/settings.h"
#include "server/server.h"

/* By default glibc hands memory back after each burst, and the next one pays for it in page
 * faults. But full batches of the log, at 2 MiB, must stay off the heap: small blocks would settle
 * in the holes that they leave, and the heap would grow for the next. */
static void tune_allocator(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 1536 * KIB);
    mallopt(M_TRIM_THRESHOLD, 8 * MIB);
#endif
}

static int serve(const struct config_sources *sources)
{
    server_defer_reloads();
    struct setup setup;
    struct buffer problems = {0};
    if (!setup_load(&setup, sources, &problems, NULL)) {
        print_problems(&problems);
        return EX_CONFIG;
    }
    struct logger logger = {
        .fd = STDERR_FILENO, .level = LOGGER_WARN, .format = setup.config->logs.format};
    setup_log_problems(&logger, LOGGER_WARN, &problems);

    tune_allocator();
    struct error error;
    bool ok = server_run(&setup, sources, &error);
    if (!ok)
        fprintf(stderr, "stoatmq: %s\n", error.message);
    setup_free(&setup);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_serve(int argc, char **argv)
{
    return run_with_sources(argc, argv, print_usage, serve);
}
