#include "bench/report.h"

#include <inttypes.h>

#include "bench/clock.h"

static const struct percentile {
    const char *name;
    double percent;
} percentiles[] = {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"max", 100}};

bool bench_report_is_complete(const struct bench_report *report,
                              const struct bench_options *options)
{
    return options->count ? report->counted == options->count
                          : report->measured_ns >= options->duration_ns;
}

static double per_second(const struct bench_report *report)
{
    return (double)report->counted / bench_seconds(MAX(report->measured_ns, 1));
}

static double latency_us(const struct bench_report *report, size_t row)
{
    return (double)latencies_percentile(&report->latency_ns, percentiles[row].percent) / 1e3;
}

static bool counts_connections(const struct bench_options *options)
{
    return options->mode == BENCH_IDLE || options->mode == BENCH_CHURN;
}

static bool moves_messages(const struct bench_options *options)
{
    return !counts_connections(options) && options->mode != BENCH_DISK;
}

/* A drain's ledger has what the fill sent. */
static uint64_t sent(const struct bench_report *report, const struct bench_options *options)
{
    return options->mode == BENCH_DRAIN ? 0 : report->totals.sent;
}

static void print_json(const struct bench_report *report, const struct bench_options *options,
                       FILE *out)
{
    fprintf(out, "{\"mode\": \"%s\", \"counted\": %" PRIu64 ", \"seconds\": %.6f",
            bench_mode_name(options->mode), report->counted, bench_seconds(report->measured_ns));
    fprintf(out, ", \"per_second\": %.1f", per_second(report));
    if (!counts_connections(options))
        fprintf(out, ", \"bytes_per_second\": %.0f",
                per_second(report) * (double)options->size_bytes);
    if (moves_messages(options)) {
        fprintf(out, ", \"sent\": %" PRIu64 ", \"confirmed\": %" PRIu64 ", \"received\": %" PRIu64,
                sent(report, options), report->totals.confirmed, report->totals.deliveries);
        fprintf(out, ", \"connect_seconds\": %.6f", bench_seconds(report->connect_ns));
    }
    if (options->mode == BENCH_DRAIN)
        fprintf(out, ", \"first_delivery_seconds\": %.6f",
                bench_seconds(report->first_delivery_ns));
    if (report->latency_ns.count > 0) {
        fputs(", \"latency_us\": {", out);
        for (size_t i = 0; i < COUNT_OF(percentiles); i++)
            fprintf(out, "%s\"%s\": %.1f", i ? ", " : "", percentiles[i].name,
                    latency_us(report, i));
        fputc('}', out);
    }
    fputs("}\n", out);
}

static void print_text(const struct bench_report *report, const struct bench_options *options,
                       FILE *out)
{
    static const char *const units[] = {
        [BENCH_FLOW] = "deliveries",   [BENCH_RELAY] = "deliveries",
        [BENCH_FILL] = "confirms",     [BENCH_DRAIN] = "deliveries",
        [BENCH_IDLE] = "connections",  [BENCH_DISK] = "synced appends",
        [BENCH_CHURN] = "connections",
    };
    const char *unit = units[options->mode];
    fprintf(out, "measured    %" PRIu64 " %s in %.3f s\n", report->counted, unit,
            bench_seconds(report->measured_ns));
    fprintf(out, "rate        %.0f %s/s", per_second(report), unit);
    if (!counts_connections(options))
        fprintf(out, " of %" PRIu64 " bytes, %.1f MB/s", options->size_bytes,
                per_second(report) * (double)options->size_bytes / 1e6);
    fputc('\n', out);

    if (report->latency_ns.count > 0) {
        fputs("latency     ", out);
        for (size_t i = 0; i < COUNT_OF(percentiles); i++)
            fprintf(out, "%s%s %.1f us", i ? ", " : "", percentiles[i].name, latency_us(report, i));
        fputc('\n', out);
    }
    if (options->mode == BENCH_DRAIN)
        fprintf(out, "first       after %.3f s\n", bench_seconds(report->first_delivery_ns));
    if (moves_messages(options))
        fprintf(out,
                "whole run   %" PRIu64 " sent, %" PRIu64 " confirmed, %" PRIu64
                " received and verified\n",
                sent(report, options), report->totals.confirmed, report->totals.deliveries);
}

void bench_report_print(const struct bench_report *report, const struct bench_options *options,
                        FILE *out)
{
    if (options->json)
        print_json(report, options, out);
    else
        print_text(report, options, out);
    fflush(out);
}
