/* What a run found, for a person or as JSON. */
#pragma once

#include "bench/latencies.h"
#include "bench/ledger.h"

struct bench_report {
    uint64_t counted; /* messages, connections or appends, in the measured time */
    uint64_t measured_ns;
    struct ledger_totals totals; /* of the whole run */
    uint64_t connect_ns;         /* until every publisher and consumer was ready */
    uint64_t first_delivery_ns;  /* from the start of the run; 0 if there was none */
    struct latencies latency_ns;
};

/* For a mode that counts one thing at a time: whether it has its count, or else its duration. */
bool bench_report_is_complete(const struct bench_report *report,
                              const struct bench_options *options);
void bench_report_print(const struct bench_report *report, const struct bench_options *options,
                        FILE *out);
