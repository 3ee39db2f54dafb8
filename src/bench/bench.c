#include "bench/bench.h"

#include <stdlib.h>

#include "bench/churn.h"
#include "bench/disk.h"
#include "bench/idle.h"
#include "bench/interrupt.h"
#include "bench/relay.h"
#include "bench/traffic.h"
#include "net/client_context.h"

static bool declare_queues(const struct bench_options *options, size_t *made, struct error *error)
{
    struct bench_client *client = bench_client_new(options, error);
    bool ok = client && client->driver->declare_queues(client, made, error) &&
              client->driver->log_out(client, &(uint64_t){0}, error);
    bench_client_free(client);
    return ok;
}

/* On a connection of its own, since a failure may have ended all the others. */
static bool delete_queues(const struct bench_options *options, size_t count, struct error *error)
{
    struct bench_client *client = bench_client_new(options, error);
    bool ok = client && client->driver->delete_queues(client, count, error) &&
              client->driver->log_out(client, &(uint64_t){0}, error);
    bench_client_free(client);
    return ok || error_wrap(error, "cannot delete the queues");
}

static bool run_on_broker(const struct bench_options *options, struct bench_report *report,
                          struct error *error)
{
    if (!options->url.driver->declare_queues)
        return bench_traffic_run(options, report, error);

    size_t made = 0;
    if ((options->mode == BENCH_DRAIN || declare_queues(options, &made, error)) &&
        bench_traffic_run(options, report, error))
        return options->mode == BENCH_FILL || delete_queues(options, options->queues, error);

    struct error lesser_error;
    if (made > 0)
        delete_queues(options, made, &lesser_error);
    return false;
}

static bool measure(const struct bench_options *options, struct bench_report *report,
                    struct error *error)
{
    if (options->mode == BENCH_RELAY)
        return bench_relay_run(options, report, error);
    if (options->mode == BENCH_CHURN)
        return bench_churn_run(options, report, error);

    sigset_t signals;
    interrupt_defer(&signals);
    bool ok = options->mode == BENCH_DISK ? bench_disk_run(options, report, error)
                                          : run_on_broker(options, report, error);
    interrupt_allow(&signals);
    return ok;
}

static bool run_and_report(const struct bench_options *options, FILE *out, struct error *error)
{
    struct bench_report *report = memory_zalloc(sizeof *report);
    bool ok = false;
    if (options->mode == BENCH_IDLE) {
        ok = bench_idle_run(options, report, out, error);
    } else if (measure(options, report, error)) {
        bench_report_print(report, options, out);
        ok = true;
    }
    free(report);
    return ok;
}

bool bench_run(const struct bench_options *options, FILE *out, struct error *error)
{
    wire_raise_limit();
    struct bench_options ready = *options;
    if (options->url.has_tls) {
        ready.tls = client_context_trusting(options->ca_path, error);
        if (!ready.tls)
            return options->ca_path ? error_wrap(error, "--ca %s", options->ca_path) : false;
    }
    bool ok = run_and_report(&ready, out, error);
    tls_context_free(ready.tls);
    return ok;
}
