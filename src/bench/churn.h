/* Connects, logs in and logs out, over and over, one connection at a time. */
#pragma once

#include "bench/report.h"

bool bench_churn_run(const struct bench_options *options, struct bench_report *report,
                     struct error *error);
