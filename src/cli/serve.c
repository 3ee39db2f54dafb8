#include <getopt.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "server/server.h"

/* By default glibc hands memory back after each burst, and the next one pays for it in page
 * faults. */
static void tune_allocator(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TRIM_THRESHOLD, 8 * MIB);
#endif
}

struct config *load_settings(const char *const *paths, size_t path_count)
{
    struct buffer problems = {0};
    struct config *config = config_load(paths, path_count, &problems);
    fprintf(stderr, "%.*s", SLICE_ARGS(buffer_slice(&problems)));
    buffer_free(&problems);
    return config;
}

static int serve(const char *const *paths, size_t path_count)
{
    struct config *config = load_settings(paths, path_count);
    if (!config)
        return EX_CONFIG;

    tune_allocator();
    struct error error;
    bool ok = server_run(config, &error);
    if (!ok)
        fprintf(stderr, "stoatmq: %s\n", error.message);
    config_free(config);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(int argc, char **argv, const char **paths)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    size_t path_count = 0;
    for (int option; (option = getopt_long(argc, argv, "c:h", options, NULL)) != -1;) {
        if (option == 'c') {
            paths[path_count++] = optarg;
        } else if (option == 'h') {
            print_usage();
            return EXIT_SUCCESS;
        } else if (option == 'V') {
            puts("StoatMQ " STOATMQ_VERSION);
            return EXIT_SUCCESS;
        } else {
            return EX_USAGE;
        }
    }
    if (optind < argc) {
        fprintf(stderr, "stoatmq: unexpected argument '%s'; see stoatmq --help\n", argv[optind]);
        return EX_USAGE;
    }
    return serve(paths, path_count);
}

int command_serve(int argc, char **argv)
{
    const char **paths = memory_alloc((size_t)argc * sizeof *paths);
    int status = run(argc, argv, paths);
    free(paths);
    return status;
}
