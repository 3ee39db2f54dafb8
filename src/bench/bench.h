/* The load tool: runs what the options ask for, and prints the report. */
#pragma once

#include "bench/options.h"

/* Leaves nothing on the broker but the backlog of a fill that succeeded, if the protocol can
 * delete queues. */
bool bench_run(const struct bench_options *options, FILE *out, struct error *error);
