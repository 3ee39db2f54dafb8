/* The loop that moves and measures messages: one thread, since it shares its machine with the
 * broker. */
#pragma once

#include "bench/report.h"

/* Connects the consumers and publishers, runs until all that was sent is accounted for, and
 * disconnects. The queues must exist. A deferred interrupt ends it early. */
bool bench_traffic_run(const struct bench_options *options, struct bench_report *report,
                       struct error *error);
