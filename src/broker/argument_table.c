#include "broker/argument_table.h"

#include <inttypes.h>

#include "broker/arguments.h"
#include "broker/terms.h"
#include "message/directions.h"

#define INTERVAL_HELP "a number and one of Y, M, D, h, m and s, such as 7D"
#define NAME FIELD_STRING, .is_valid = is_name, .help = "at most 255 bytes of UTF-8"
#define FROM(least) FIELD_INTEGER, .min = (least), .max = INT64_MAX
#define DURATION_FROM(least) FIELD_INTEGER, .min = (least), .max = DURATION_MAX_MS

enum {
    CLASSIC = ARGUMENTS_OF_CLASSIC,
    QUORUM = ARGUMENTS_OF_QUORUM,
    STREAM = ARGUMENTS_OF_STREAM,
    ORDINARY = CLASSIC | QUORUM,
    ANY_QUEUE = ARGUMENTS_OF_ANY_QUEUE,
    EXCHANGE = ARGUMENTS_OF_EXCHANGE,
    CONSUMER = ARGUMENTS_OF_CONSUMER,
    POLICY = ARGUMENTS_OF_POLICY,
    ANY_POLICY = POLICY | ARGUMENTS_OF_OPERATOR_POLICY,

    DEDUP_SIZE_MAX = 1000000,
    MULTIPLIER_MAX = 1000,
};

static bool is_interval(struct field field)
{
    uint64_t duration_ms;
    return interval_read(field.bytes, &duration_ms) && duration_ms > 0;
}

static bool is_name(struct field field)
{
    return field.bytes.size <= UINT8_MAX && slice_is_utf8(field.bytes);
}

static bool is_stream_start(struct field field)
{
    struct stream_start start;
    return stream_start_read(field, 0, &start);
}

static bool is_multiplier(struct field field)
{
    double value = field.kind == FIELD_FLOAT     ? field_float(field)
                   : field.kind == FIELD_INTEGER ? (double)field_integer(field)
                                                 : 0;
    return value >= 1 && value <= MULTIPLIER_MAX;
}

/* clang-format off */
const struct argument known_arguments[] = {
    {"x-queue-type", ANY_QUEUE, FIELD_STRING,
     .choices = {"classic", "quorum", "stream"}, .implied = "classic"},
    {"x-message-ttl", ORDINARY | ANY_POLICY, DURATION_FROM(0)},
    {"x-expires", ORDINARY | ANY_POLICY, DURATION_FROM(1)},
    {"x-max-length", ORDINARY | ANY_POLICY, FROM(0)},
    {"x-max-length-bytes", ORDINARY | ANY_POLICY, FROM(0)},
    {"x-overflow", ORDINARY | ANY_POLICY, FIELD_STRING,
     .choices = {"drop-head", "reject-publish", "reject-publish-dlx"}},
    {"x-max-priority", CLASSIC, FIELD_INTEGER, .max = UINT8_MAX},
    {"x-single-active-consumer", ORDINARY, .kind = FIELD_BOOLEAN},
    {"x-consumer-timeout", ANY_QUEUE | CONSUMER | POLICY, DURATION_FROM(1)},
    {"x-priority", CONSUMER, FROM(INT64_MIN)},

    {"x-dead-letter-exchange", ORDINARY | POLICY, NAME},
    {"x-dead-letter-routing-key", ORDINARY | POLICY, NAME, .needs = "x-dead-letter-exchange"},
    {"x-dead-letter-strategy", ORDINARY | POLICY, FIELD_STRING,
     .choices = {"at-most-once", "at-least-once"}},
    {"x-delivery-limit", ORDINARY | ANY_POLICY, FROM(INT64_MIN)},
    {"x-retry-delay", ORDINARY | POLICY, DURATION_FROM(1)},
    {"x-retry-max-delay", ORDINARY | POLICY, DURATION_FROM(1), .needs = "x-retry-delay"},
    {"x-retry-multiplier", ORDINARY | POLICY, .is_valid = is_multiplier,
     .help = "a number from 1 to 1000", .needs = "x-retry-delay"},

    {"x-message-deduplication", ORDINARY | POLICY, .kind = FIELD_BOOLEAN},
    {"x-deduplication-header", ORDINARY | POLICY, NAME, .needs = "x-message-deduplication"},
    {"x-cache-size", ORDINARY | POLICY, FIELD_INTEGER, .min = 1, .max = DEDUP_SIZE_MAX,
     .needs = "x-message-deduplication"},
    {"x-cache-ttl", ORDINARY | POLICY, DURATION_FROM(1), .needs = "x-message-deduplication"},

    {"x-max-age", STREAM | POLICY, FIELD_STRING, .is_valid = is_interval, .help = INTERVAL_HELP},
    {"x-max-length-bytes", STREAM, FROM(1)},
    {"x-stream-offset", CONSUMER, .is_valid = is_stream_start,
     .help = "first, last, next, an offset, a timestamp, or " INTERVAL_HELP},
    {"x-stream-filter", CONSUMER, .is_unsupported = true},

    {"alternate-exchange", EXCHANGE | POLICY, NAME},
    {"x-delayed-type", EXCHANGE, FIELD_STRING, .is_valid = is_name, .help = "an exchange type"},
    {"hash-header", EXCHANGE, NAME},
    {"hash-property", EXCHANGE, FIELD_STRING,
     .choices = {"correlation_id", "message_id", "timestamp"}},

    /* These only tune RabbitMQ's storage and placement, and promise nothing that a client sees. */
    {"x-queue-mode", CLASSIC | POLICY, FIELD_STRING, .choices = {"default", "lazy"}},
    {"x-queue-version", CLASSIC | ANY_POLICY, FIELD_INTEGER, .choices = {"1", "2"}},
    {"x-queue-leader-locator", ANY_QUEUE | POLICY, FIELD_STRING,
     .choices = {"client-local", "balanced", "random", "least-leaders"}},
    {"x-queue-master-locator", ANY_QUEUE | POLICY, FIELD_STRING,
     .choices = {"client-local", "balanced", "random", "min-masters"}},
    {"x-max-in-memory-length", ORDINARY | ANY_POLICY, FROM(0)},
    {"x-max-in-memory-bytes", ORDINARY | ANY_POLICY, FROM(0)},
    {"x-quorum-initial-group-size", QUORUM, FROM(1)},
    {"x-quorum-target-group-size", QUORUM, FROM(1)},
    {"x-target-group-size", ANY_POLICY, FROM(1)},
    {"x-initial-cluster-size", STREAM | POLICY, FROM(1)},
    {"x-stream-max-segment-size-bytes", STREAM | POLICY, FROM(1)},
    {0},
};
/* clang-format on */

static bool is_choice(const struct argument *argument, struct slice text)
{
    for (size_t i = 0; i < ARGUMENT_CHOICES_MAX && argument->choices[i]; i++)
        if (slice_equals(text, slice_of_text(argument->choices[i])))
            return true;
    return false;
}

static bool allows(const struct argument *argument, struct field field, struct slice text)
{
    if (argument->is_valid)
        return argument->is_valid(field);
    if (argument->choices[0])
        return is_choice(argument, text);
    return field.kind != FIELD_INTEGER ||
           (field_integer(field) >= argument->min && field_integer(field) <= argument->max);
}

static void put_advice(struct buffer *out, const struct argument *argument)
{
    if (argument->is_valid)
        buffer_printf(out, "%s", argument->help);
    else if (!argument->choices[0] && argument->max == INT64_MAX)
        buffer_printf(out, "%" PRId64 " or more", argument->min);
    else if (!argument->choices[0])
        buffer_printf(out, "%" PRId64 " to %" PRId64, argument->min, argument->max);
    for (size_t i = 0; i < ARGUMENT_CHOICES_MAX && argument->choices[i]; i++)
        buffer_printf(out, "%s%s", i > 0 ? " or " : "", argument->choices[i]);
}

void argument_find_problem(const struct argument *argument, struct field field,
                           struct buffer *problem)
{
    if (argument->is_unsupported) {
        buffer_printf(problem, "StoatMQ does not support it");
        return;
    }
    if (argument->kind != FIELD_INVALID && field.kind != argument->kind) {
        buffer_printf(problem, "expected %s, got %s",
                      argument->kind == FIELD_STRING    ? "longstr"
                      : argument->kind == FIELD_BOOLEAN ? "bool"
                                                        : "integer",
                      field_type_name(field));
        return;
    }
    struct buffer text = {0};
    field_describe(&text, field);
    if (!allows(argument, field, buffer_slice(&text))) {
        buffer_printf(problem, "unsupported value '%.*s'; use ", SLICE_ARGS(buffer_slice(&text)));
        put_advice(problem, argument);
    }
    buffer_free(&text);
}
