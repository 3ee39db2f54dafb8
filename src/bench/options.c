#include "bench/options.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/random.h"
#include "bench/clock.h"
#include "bench/driver.h"

#define DEFAULT_URL "amqp://guest:guest@127.0.0.1:5672/"
#define DEFAULT_IN_FLIGHT_BYTES (4 * MIB)
#define DAY_NS (NS_PER_SECOND * 24 * 3600)

enum {
    FRAMING_BYTES = 80, /* about what a protocol adds to a body */
    FILL_CONFIRMS = 1000,
    RANDOM_NAME_BYTES = 6,
    CLIENTS_MAX = 50000,
    PAIRS_MAX = 10000000, /* of a publisher and a consumer that it can reach */
    HELP_COLUMN = 22,
};

/* Sets of modes. */
enum {
    FLOW = 1 << BENCH_FLOW,
    RELAY = 1 << BENCH_RELAY,
    FILL = 1 << BENCH_FILL,
    DRAIN = 1 << BENCH_DRAIN,
    IDLE = 1 << BENCH_IDLE,
    CHURN = 1 << BENCH_CHURN,
    DISK = 1 << BENCH_DISK,
    QUEUED = FLOW | FILL | DRAIN,
    ANY = QUEUED | RELAY | IDLE | CHURN | DISK,
};

enum flag_kind {
    FLAG_MODE, /* only selects its mode */
    FLAG_SWITCH,
    FLAG_NUMBER,
    FLAG_SECONDS,
    FLAG_TEXT,
    FLAG_NAME,
    FLAG_URL,
    FLAG_PROTOCOL,
};

struct flag {
    const char *name;
    const char *value_name; /* NULL if it takes no value */
    enum flag_kind kind;
    unsigned modes; /* in which it means something */
    size_t offset;
    const char *help;
    uint64_t min;
    uint64_t max;
    enum bench_mode selects;
    const char *heading; /* of the part of the help that it starts */
};

#define AT(field) offsetof(struct bench_options, field)

/* clang-format off */
static const struct flag flags[] = {
    {"--url", "URL", FLAG_URL, QUEUED | IDLE | CHURN, AT(url), .heading = "Broker",
     .help = "amqp[s]:// or stomp[+ssl]:// (default " DEFAULT_URL ")"},
    {"--ca", "FILE", FLAG_TEXT, QUEUED | IDLE | CHURN, AT(ca_path),
     .help = "the authorities to trust with TLS (default: the system's)"},
    {"--publishers", "N", FLAG_NUMBER, QUEUED, AT(publishers), .min = 1, .max = CLIENTS_MAX,
     .help = "each on its own connection (default 1)"},
    {"--queues", "N", FLAG_NUMBER, QUEUED, AT(queues), .min = 1, .max = CLIENTS_MAX,
     .help = "to publish to and consume from (default 1)"},
    {"--consumers", "N", FLAG_NUMBER, FLOW | DRAIN, AT(consumers), .min = 1, .max = CLIENTS_MAX,
     .help = "of each queue, each on its own connection (default 1)"},
    {"--fanout", NULL, FLAG_SWITCH, QUEUED, AT(fanout),
     .help = "send every message to all queues, not each publisher's to one"},
    {"--queue-type", "TYPE", FLAG_TEXT, FLOW | FILL, AT(queue_type),
     .help = "durable queues with this x-queue-type, such as quorum"},
    {"--name", "NAME", FLAG_NAME, QUEUED, AT(name),
     .help = "call the queues bench-NAME-0 and so on (default: random)"},

    {"--size", "BYTES", FLAG_NUMBER, QUEUED | RELAY | DISK, AT(size_bytes), .heading = "Publishing",
     .min = STAMP_BYTES, .max = GIB, .help = "of a body (default and least 16)"},
    {"--persistent", NULL, FLAG_SWITCH, FLOW | RELAY | FILL, AT(persistent),
     .help = "persistent messages in durable queues"},
    {"--confirms", "N", FLAG_NUMBER, FLOW | FILL, AT(confirms), .min = 1, .max = UINT32_MAX,
     .help = "use confirms or receipts, with at most N awaited by each publisher"},
    {"--in-flight", "N", FLAG_NUMBER, FLOW | RELAY, AT(in_flight), .min = 1, .max = UINT32_MAX,
     .help = "sent but not yet received, by publisher (default: 4 MiB in all)"},
    {"--rate", "N", FLAG_NUMBER, FLOW | RELAY, AT(rate_per_second), .min = 1, .max = NS_PER_SECOND,
     .help = "messages a second in all; latency counts from when each was due"},

    {"--prefetch", "N", FLAG_NUMBER, FLOW | DRAIN, AT(prefetch), .heading = "Consuming",
     .min = 1, .max = UINT16_MAX, .help = "acknowledge, with this prefetch (default: auto-ack)"},
    {"--ack-every", "N", FLAG_NUMBER, FLOW | DRAIN, AT(ack_every), .min = 1, .max = UINT16_MAX,
     .help = "one acknowledgement for N messages (default 1)"},
    {"--ack-shuffle", "N", FLAG_NUMBER, FLOW | DRAIN, AT(ack_shuffle), .min = 2, .max = UINT16_MAX,
     .help = "gather N messages, then acknowledge each, out of order (AMQP)"},

    {"--duration", "SECONDS", FLAG_SECONDS, FLOW | RELAY | IDLE | CHURN | DISK, AT(duration_ns),
     .heading = "Running", .min = NS_PER_MS, .max = DAY_NS, .help = "to measure for (default 3)"},
    {"--warmup", "SECONDS", FLAG_SECONDS, FLOW | RELAY | CHURN | DISK, AT(warmup_ns), .max = DAY_NS,
     .help = "to run before measuring (default 1)"},
    {"--count", "N", FLAG_NUMBER, FLOW | RELAY | CHURN | DISK, AT(count), .min = 1,
     .max = STAMP_SEQUENCE_MAX, .help = "measure exactly N messages, not a duration"},
    {"--timeout", "SECONDS", FLAG_SECONDS, ANY & ~DISK, AT(timeout_ns), .min = NS_PER_MS,
     .max = DAY_NS, .help = "fail after waiting this long for the broker (default 30)"},
    {"--json", NULL, FLAG_SWITCH, ANY, AT(json), .help = "report as one line of JSON"},
    {"--help", NULL, FLAG_MODE, ANY, 0, .selects = BENCH_HELP, .help = "print this"},

    {"--fill", "N", FLAG_NUMBER, FILL, AT(count), .heading = "Other modes", .selects = BENCH_FILL,
     .min = 1, .max = STAMP_SEQUENCE_MAX,
     .help = "leave N confirmed messages in the queues of --name"},
    {"--drain", "N", FLAG_NUMBER, DRAIN, AT(count), .selects = BENCH_DRAIN,
     .min = 1, .max = STAMP_SEQUENCE_MAX,
     .help = "verify the first N that --fill left, then delete the queues"},
    {"--idle", "N", FLAG_NUMBER, IDLE, AT(idle_connections), .selects = BENCH_IDLE,
     .min = 1, .max = 1000000, .help = "open N connections, report, and hold them for --duration"},
    {"--churn", NULL, FLAG_MODE, CHURN, 0, .selects = BENCH_CHURN,
     .help = "connect, log in and log out, over and over"},
    {"--relay", NULL, FLAG_MODE, RELAY, 0, .selects = BENCH_RELAY,
     .help = "no broker: send the same bytes through a recv-then-send loop"},
    {"--protocol", "NAME", FLAG_PROTOCOL, RELAY, AT(url),
     .help = "whose frames go through the relay: amqp (default) or stomp"},
    {"--disk", "DIRECTORY", FLAG_TEXT, DISK, AT(disk_directory), .selects = BENCH_DISK,
     .help = "no broker: append --size bytes and fdatasync, over and over"},
};
/* clang-format on */

const char *bench_mode_name(enum bench_mode mode)
{
    static const char *const names[] = {
        [BENCH_FLOW] = "flow",   [BENCH_RELAY] = "relay", [BENCH_FILL] = "fill",
        [BENCH_DRAIN] = "drain", [BENCH_IDLE] = "idle",   [BENCH_DISK] = "disk",
        [BENCH_CHURN] = "churn", [BENCH_HELP] = "help",
    };
    return names[mode];
}

void bench_options_print_help(FILE *out)
{
    fputs("Usage: stoatmq bench [OPTION]...\n\n"
          "Publishes to any AMQP 0-9-1 or STOMP broker and consumes from it, on queues of\n"
          "its own. Only what arrives counts. A message that is lost, repeated, out of order\n"
          "or of the wrong size fails the run. STOMP cannot delete a queue, so there they stay.\n",
          out);
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (flag->heading)
            fprintf(out, "\n%s:\n", flag->heading);
        fprintf(out, "  %s %-*s%s\n", flag->name, HELP_COLUMN - 3 - (int)strlen(flag->name),
                flag->value_name ? flag->value_name : "", flag->help);
    }
    fputs("\nExamples:\n"
          "  stoatmq bench --size 1024 --persistent --confirms 1000 --prefetch 1000\n"
          "  stoatmq bench --rate 10000        latency under a steady load\n"
          "  stoatmq bench --in-flight 1       one message at a time\n"
          "  stoatmq bench --url stomp://127.0.0.1 --fanout --queues 10\n"
          "\nExits with 0 if the run was verified, 1 if it failed, and 2 for bad options.\n",
          out);
}

static const struct flag *find_flag(struct slice name)
{
    if (slice_equals(name, SLICE("-h")))
        name = SLICE("--help");
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (slice_equals(name, slice_of_text(flags[i].name)))
            return &flags[i];
    }
    return NULL;
}

static bool parse_number(const struct flag *flag, const char *text, uint64_t *number,
                         struct error *error)
{
    if (decimal_parse_clamped(slice_of_text(text), number) && *number >= flag->min &&
        *number <= flag->max)
        return true;
    return error_set(error, "%s is \"%s\"; use a whole number from %" PRIu64 " to %" PRIu64,
                     flag->name, text, flag->min, flag->max);
}

static bool parse_seconds(const struct flag *flag, const char *text, uint64_t *span_ns,
                          struct error *error)
{
    char *end = NULL;
    double value_ns = strtod(text, &end) * (double)NS_PER_SECOND;
    if (end != text && !*end && value_ns >= (double)flag->min && value_ns <= (double)flag->max) {
        *span_ns = (uint64_t)(value_ns + 0.5);
        return true;
    }
    return error_set(error, "%s is \"%s\"; use a number of seconds from %g to %g", flag->name, text,
                     bench_seconds(flag->min), bench_seconds(flag->max));
}

static bool parse_name(const char *text, char *name, struct error *error)
{
    size_t length = strlen(text);
    if (length == 0 || length > BENCH_NAME_MAX_BYTES)
        return error_set(error, "--name must be 1 to %d bytes long", BENCH_NAME_MAX_BYTES);
    memcpy(name, text, length + 1);
    return true;
}

static bool parse_protocol(const char *text, struct bench_url *url, struct error *error)
{
    char *relay_url = memory_format("%s://127.0.0.1", text);
    bool ok = !strchr(text, ':') && bench_url_parse(relay_url, url, error) && !url->has_tls;
    free(relay_url);
    return ok || error_set(error, "--protocol is \"%s\"; use amqp or stomp", text);
}

static bool store_value(const struct flag *flag, const char *text, struct bench_options *options,
                        struct error *error)
{
    void *field = (char *)options + flag->offset;
    switch (flag->kind) {
    case FLAG_MODE:
        break;
    case FLAG_SWITCH:
        *(bool *)field = true;
        break;
    case FLAG_TEXT:
        *(const char **)field = text;
        break;
    case FLAG_NUMBER:
        return parse_number(flag, text, field, error);
    case FLAG_SECONDS:
        return parse_seconds(flag, text, field, error);
    case FLAG_NAME:
        return parse_name(text, field, error);
    case FLAG_URL:
        return bench_url_parse(text, field, error) || error_wrap(error, "--url");
    case FLAG_PROTOCOL:
        return parse_protocol(text, field, error);
    }
    return true;
}

/* Sets `given` for each row of `flags` that it meets. */
static bool read_arguments(int argc, char **argv, struct bench_options *options, bool *given,
                           struct error *error)
{
    for (int i = 1; i < argc && options->mode != BENCH_HELP; i++) {
        struct slice name = slice_of(argv[i], strcspn(argv[i], "="));
        const struct flag *flag = find_flag(name);
        if (!flag)
            return error_set(error, "unknown option \"%.*s\"", SLICE_ARGS(name));

        bool attached = argv[i][name.size] == '=';
        const char *value = attached ? argv[i] + name.size + 1 : "";
        if (attached && !flag->value_name)
            return error_set(error, "%s takes no value", flag->name);
        if (!attached && flag->value_name) {
            if (++i == argc)
                return error_set(error, "%s needs a value: %s", flag->name, flag->value_name);
            value = argv[i];
        }
        if (!store_value(flag, value, options, error))
            return false;
        given[flag - flags] = true;
        if (flag->selects != BENCH_FLOW)
            options->mode = flag->selects;
    }
    return true;
}

static bool check_flags(const struct bench_options *options, const bool *given, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (!given[i])
            continue;
        if (flags[i].kind == FLAG_PROTOCOL && options->mode != BENCH_RELAY)
            return error_set(error, "--protocol goes only with --relay; a broker's is in --url");
        if (!(flags[i].modes & 1U << options->mode))
            return error_set(error, "%s doesn't go with --%s", flags[i].name,
                             bench_mode_name(options->mode));
        if (options->count &&
            (flags[i].offset == AT(duration_ns) || flags[i].offset == AT(warmup_ns)))
            return error_set(error, "%s doesn't go with --count", flags[i].name);
    }
    return true;
}

static bool check_acks(const struct bench_options *options, struct error *error)
{
    if (options->ack_every > options->prefetch)
        return error_set(error, "--ack-every %" PRIu64 " needs a --prefetch of at least as many",
                         options->ack_every);
    if (options->ack_shuffle > options->prefetch)
        return error_set(error, "--ack-shuffle %" PRIu64 " needs a --prefetch of at least as many",
                         options->ack_shuffle);
    if (options->ack_shuffle && options->ack_every)
        return error_set(error, "--ack-shuffle doesn't go with --ack-every");
    if (options->ack_shuffle && !options->url.driver->acknowledge_one)
        return error_set(error, "--ack-shuffle needs an AMQP --url");
    return true;
}

static bool check_values(const struct bench_options *options, struct error *error)
{
    if (options->ca_path && !options->url.has_tls)
        return error_set(error, "--ca needs a --url with amqps:// or stomp+ssl://");
    if (options->queues * options->consumers > CLIENTS_MAX)
        return error_set(error, "--queues times --consumers must be at most %d", CLIENTS_MAX);
    if (options->publishers * bench_copies(options) * options->consumers > PAIRS_MAX)
        return error_set(error,
                         "--publishers times the consumers that each reaches must be at most %d",
                         PAIRS_MAX);
    if (options->consumers > 1 && options->fanout && !options->url.driver->declare_queues)
        return error_set(
            error,
            "--consumers doesn't go with --fanout here: a topic's subscribers share nothing");
    if (!options->fanout && options->queues > options->publishers)
        return error_set(error, "--queues %" PRIu64 " needs as many --publishers, or --fanout",
                         options->queues);
    if ((options->mode == BENCH_FILL || options->mode == BENCH_DRAIN) && !options->name[0])
        return error_set(error, "--%s needs --name, the same for filling and draining",
                         bench_mode_name(options->mode));
    if ((options->mode == BENCH_FILL || options->mode == BENCH_DRAIN) && options->fanout &&
        !options->url.driver->declare_queues)
        return error_set(error, "--%s doesn't go with --fanout here: a topic keeps no backlog",
                         bench_mode_name(options->mode));
    return true;
}

static void derive_defaults(struct bench_options *options)
{
    if (!options->name[0])
        random_fill_name(options->name, RANDOM_NAME_BYTES);
    if (options->prefetch && !options->ack_every)
        options->ack_every = 1;
    if (options->mode == BENCH_FILL && !options->confirms)
        options->confirms = FILL_CONFIRMS;
    if (options->count)
        options->warmup_ns = 0;
    if (!options->in_flight && (options->mode == BENCH_FLOW || options->mode == BENCH_RELAY)) {
        uint64_t delivered_bytes = (options->size_bytes + FRAMING_BYTES) * bench_copies(options);
        /* Twice, so that one lot can be on its way in while the other is on its way out. */
        uint64_t least = 2 * MAX(options->confirms, 1);
        options->in_flight =
            MAX(DEFAULT_IN_FLIGHT_BYTES / delivered_bytes / options->publishers, least);
    }
}

bool bench_options_parse(int argc, char **argv, struct bench_options *options, struct error *error)
{
    *options = (struct bench_options){
        .publishers = 1,
        .queues = 1,
        .consumers = 1,
        .size_bytes = STAMP_BYTES,
        .warmup_ns = NS_PER_SECOND,
        .duration_ns = 3 * NS_PER_SECOND,
        .timeout_ns = 30 * NS_PER_SECOND,
    };
    bool given[COUNT_OF(flags)] = {false};
    if (!bench_url_parse(DEFAULT_URL, &options->url, error) ||
        !read_arguments(argc, argv, options, given, error))
        return false;
    if (options->mode == BENCH_HELP)
        return true;
    if (!check_flags(options, given, error) || !check_acks(options, error) ||
        !check_values(options, error))
        return false;
    derive_defaults(options);
    return true;
}
