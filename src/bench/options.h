/* The command line of `stoatmq bench`, after defaults and validation. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "bench/url.h"

enum {
    BENCH_NAME_MAX_BYTES = 64
};

enum bench_mode {
    BENCH_FLOW,  /* publish and consume at once */
    BENCH_RELAY, /* the same, with a relay in the broker's place */
    BENCH_FILL,
    BENCH_DRAIN,
    BENCH_IDLE,
    BENCH_CHURN,
    BENCH_DISK,
    BENCH_HELP,
};

/* Points into argv. A number that is 0 is off. */
struct bench_options {
    enum bench_mode mode;
    struct bench_url url;
    const char *ca_path;     /* or NULL, to trust the system's authorities */
    struct tls_context *tls; /* made by bench_run, if the URL needs it */
    const char *disk_directory;
    uint64_t idle_connections;

    char name[BENCH_NAME_MAX_BYTES + 1];
    const char *queue_type; /* or NULL */
    uint64_t publishers;
    uint64_t queues;
    uint64_t consumers; /* for each queue */
    bool fanout;

    uint64_t size_bytes;
    bool persistent;
    uint64_t confirms;  /* for each publisher */
    uint64_t in_flight; /* for each publisher */
    uint64_t rate_per_second;
    uint64_t prefetch;
    uint64_t ack_every;
    uint64_t ack_shuffle;

    uint64_t count; /* ends the run in place of the duration */
    uint64_t warmup_ns;
    uint64_t duration_ns;
    uint64_t timeout_ns;
    bool json;
};

bool bench_options_parse(int argc, char **argv, struct bench_options *options, struct error *error);
void bench_options_print_help(FILE *out);
const char *bench_mode_name(enum bench_mode mode);

/* How many queues receive each message. */
static inline uint64_t bench_copies(const struct bench_options *options)
{
    return options->fanout ? options->queues : 1;
}

/* Consumers are numbered across the queues, and take them in turn. */
static inline size_t bench_queue_of(const struct bench_options *options, size_t consumer)
{
    return consumer % options->queues;
}

static inline bool bench_routes_to(const struct bench_options *options, size_t publisher,
                                   size_t queue)
{
    return options->fanout || publisher % options->queues == queue;
}
