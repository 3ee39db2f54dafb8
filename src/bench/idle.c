#include "bench/idle.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "bench/clock.h"

static bool open_all(const struct bench_options *options, struct bench_client **clients,
                     struct bench_report *report, struct error *error)
{
    uint64_t start_ns = bench_now_ns();
    for (size_t i = 0; i < options->idle_connections; i++) {
        clients[i] = bench_client_new(options, error);
        if (!clients[i])
            return error_wrap(error, "connection %zu", i);
    }
    report->counted = options->idle_connections;
    report->measured_ns = bench_now_ns() - start_ns;
    return true;
}

static bool hold(const struct bench_options *options, struct bench_client **clients,
                 struct error *error)
{
    size_t count = options->idle_connections;
    struct pollfd *watches = memory_alloc(count * sizeof *watches);
    for (size_t i = 0; i < count; i++)
        watches[i] = (struct pollfd){.fd = clients[i]->wire.fd, .events = POLLRDHUP};
    int ended = poll(watches, count, (int)(options->duration_ns / NS_PER_MS));
    int failure = errno;
    free(watches);

    if (ended < 0)
        return error_set_errno(error, failure, "cannot watch the connections");
    return ended == 0 ||
           error_set(error, "the broker hung up on %d of %zu connections", ended, count);
}

bool bench_idle_run(const struct bench_options *options, struct bench_report *report, FILE *out,
                    struct error *error)
{
    size_t count = options->idle_connections;
    struct bench_client **clients = memory_zalloc(count * sizeof(struct bench_client *));
    bool ok = open_all(options, clients, report, error);
    if (ok) {
        bench_report_print(report, options, out);
        ok = hold(options, clients, error);
    }

    for (size_t i = 0; i < count; i++) {
        ok = ok && clients[i]->driver->log_out(clients[i], &(uint64_t){0}, error);
        bench_client_free(clients[i]);
    }
    free(clients);
    return ok;
}
