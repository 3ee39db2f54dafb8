/* Holds connections that do nothing, so that their cost to the broker can be read off. */
#pragma once

#include "bench/report.h"

/* Prints the report to `out` as soon as all are open. Fails if the broker ends one. */
bool bench_idle_run(const struct bench_options *options, struct bench_report *report, FILE *out,
                    struct error *error);
