/* Runs seed after seed in child processes, so that the seed is named however one of them ends: by
 * the model's verdict, an assertion, a sanitizer or a hang. */
#pragma once

#include <stdbool.h>

#include "tally.h"

enum {
    CAMPAIGN_JOBS_MAX = 256
};

struct campaign {
    uint64_t first_seed;
    uint64_t crash_count; /* no seed is begun once there have been that many */
    uint64_t job_count;
    bool traces;
};

/* Returns false, once it has printed why, if a seed failed. */
bool campaign_run(const struct campaign *campaign, struct tally *tally);
