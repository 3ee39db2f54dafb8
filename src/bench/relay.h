/* The network's limit: a process that does nothing but recv and send, in the broker's place. */
#pragma once

#include "bench/report.h"

bool bench_relay_run(const struct bench_options *options, struct bench_report *report,
                     struct error *error);
