/* The long simulation, behind `./dev simulate`. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/memory.h"
#include "campaign.h"

static const char usage[] =
    "Usage: ./dev simulate [--crashes N] [--seed S] [--jobs J] [--trace]\n"
    "       ./dev simulate --planted [BUG...]\n"
    "\n"
    "  --crashes N  begin no more seeds after N crashes; default 1000000\n"
    "  --seed S     the first seed; default 1\n"
    "  --jobs J     how many processes; default one for each core\n"
    "  --trace      print each step, and the broker's log\n"
    "  --planted    check that the simulation finds bugs that are planted in a copy\n";

static bool read_option(int letter, struct campaign *campaign)
{
    switch (letter) {
    case 'c':
        return decimal_parse_clamped(slice_of_text(optarg), &campaign->crash_count);
    case 's':
        return decimal_parse_clamped(slice_of_text(optarg), &campaign->first_seed);
    case 'j':
        return decimal_parse_clamped(slice_of_text(optarg), &campaign->job_count) &&
               campaign->job_count >= 1 && campaign->job_count <= CAMPAIGN_JOBS_MAX;
    case 't':
        campaign->traces = true;
        return true;
    case 'h':
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    default:
        return false;
    }
}

static bool read_options(int argc, char **argv, struct campaign *campaign)
{
    static const struct option options[] = {
        {"crashes", required_argument, NULL, 'c'}, {"seed", required_argument, NULL, 's'},
        {"jobs", required_argument, NULL, 'j'},    {"trace", no_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    for (int letter; (letter = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        if (!read_option(letter, campaign))
            return false;
    return optind == argc;
}

int main(int argc, char **argv)
{
    struct campaign campaign = {
        .first_seed = 1,
        .crash_count = 1000000,
        .job_count = MIN((uint64_t)sysconf(_SC_NPROCESSORS_ONLN), (uint64_t)CAMPAIGN_JOBS_MAX),
    };
    if (!read_options(argc, argv, &campaign)) {
        fputs(usage, stderr);
        return EX_USAGE;
    }
    struct clock start;
    struct clock end;
    struct tally tally;
    clock_update(&start);
    if (!campaign_run(&campaign, &tally))
        return EXIT_FAILURE;
    clock_update(&end);
    uint64_t elapsed_ms = end.now_ms - start.now_ms + 1;
    tally_print(&tally);
    printf("passed in %" PRIu64 " s, at %" PRIu64 " crashes a second\n", elapsed_ms / 1000,
           tally.counts[EVENT_CRASH] * 1000 / elapsed_ms);
    return EXIT_SUCCESS;
}
