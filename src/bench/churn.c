#include "bench/churn.h"

#include "bench/clock.h"

static bool visit(const struct bench_options *options, struct error *error)
{
    struct bench_client *client = bench_client_new(options, error);
    bool ok = client && client->driver->log_out(client, &(uint64_t){0}, error);
    bench_client_free(client);
    return ok;
}

bool bench_churn_run(const struct bench_options *options, struct bench_report *report,
                     struct error *error)
{
    for (uint64_t end_ns = bench_now_ns() + options->warmup_ns; bench_now_ns() < end_ns;) {
        if (!visit(options, error))
            return false;
    }
    for (uint64_t start_ns = bench_now_ns(); !bench_report_is_complete(report, options);
         report->counted++) {
        if (!visit(options, error))
            return false;
        uint64_t elapsed_ns = bench_now_ns() - start_ns;
        latencies_add(&report->latency_ns, elapsed_ns - report->measured_ns);
        report->measured_ns = elapsed_ns;
    }
    return true;
}
