#include <stdlib.h>

#include "bench/bench.h"
#include "cli/commands.h"

int command_bench(int argc, char **argv)
{
    struct bench_options options;
    struct error error;
    if (!bench_options_parse(argc, argv, &options, &error)) {
        fprintf(stderr, "stoatmq bench: %s (see stoatmq bench --help)\n", error.message);
        return EXIT_BAD_OPTIONS;
    }

    if (options.mode == BENCH_HELP) {
        bench_options_print_help(stdout);
    } else if (!bench_run(&options, stdout, &error)) {
        fprintf(stderr, "stoatmq bench: %s\n", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
