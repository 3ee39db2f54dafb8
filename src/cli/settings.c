#include "cli/settings.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>

#include "base/memory.h"
#include "cli/commands.h"
#include "config/usual_file.h"

enum {
    GO_ON = -1
};

void print_problems(struct buffer *problems)
{
    fprintf(stderr, "%.*s", SLICE_ARGS(buffer_slice(problems)));
    buffer_free(problems);
}

struct config *load_settings(const char *const *paths, size_t path_count)
{
    struct buffer problems = {0};
    struct config *config = config_load(paths, path_count, &problems);
    print_problems(&problems);
    return config;
}

bool load_setup(struct setup *setup, const struct config_sources *sources, struct buffer *listing)
{
    struct buffer problems = {0};
    bool ok = setup_load(setup, sources, &problems, listing);
    print_problems(&problems);
    return ok;
}

static int read_options(int argc, char **argv, void (*print_help)(void), const char **paths,
                        const char **assignments, struct config_sources *sources)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'},
        {"set", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "c:h", options, NULL)) != -1;) {
        if (option == 'c') {
            paths[sources->path_count++] = optarg;
        } else if (option == 's') {
            assignments[sources->assignment_count++] = optarg;
        } else if (option == 'h') {
            print_help();
            return EXIT_SUCCESS;
        } else if (option == 'V') {
            puts("StoatMQ " STOATMQ_VERSION);
            return EXIT_SUCCESS;
        } else {
            return EX_USAGE;
        }
    }
    if (optind == argc)
        return GO_ON;
    fprintf(stderr, "stoatmq: unexpected argument '%s'; see stoatmq --help\n", argv[optind]);
    return EX_USAGE;
}

int run_with_sources(int argc, char **argv, void (*print_help)(void),
                     int (*run)(const struct config_sources *sources))
{
    const char **paths = memory_alloc((size_t)argc * sizeof *paths);
    const char **assignments = memory_alloc((size_t)argc * sizeof *assignments);
    struct config_sources sources = {.paths = paths, .assignments = assignments};
    int status = read_options(argc, argv, print_help, paths, assignments, &sources);
    /* Once, so that a reload that misses the file fails instead of applying the defaults. */
    char *usual = sources.path_count == 0 ? config_find_usual_file() : NULL;
    if (usual)
        paths[sources.path_count++] = usual;
    if (status == GO_ON)
        status = run(&sources);
    free(usual);
    free(assignments);
    free(paths);
    return status;
}

bool remove_flag(int *argc, char **argv, const char *flag)
{
    int kept_count = 0;
    for (int i = 0; i < *argc; i++)
        if (strcmp(argv[i], flag) != 0)
            argv[kept_count++] = argv[i];
    bool was_there = kept_count < *argc;
    *argc = kept_count;
    return was_there;
}
