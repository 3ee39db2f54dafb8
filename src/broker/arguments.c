#include "broker/arguments.h"

#include "base/decimal.h"
#include "broker/refusal.h"
#include "broker/vhost.h"

#define INTERVAL_HELP "a number and one of Y, M, D, h, m and s, such as 7D"
#define NAME_HELP "at most 255 bytes of UTF-8"

enum {
    CHOICES_MAX = 4,
    ANY_QUEUE = ARGUMENTS_OF_QUEUE | ARGUMENTS_OF_STREAM,
};

static bool read_interval(struct slice text, uint64_t *duration_ms)
{
    static const char units[] = {'s', 'm', 'h', 'D', 'M', 'Y'};
    static const uint64_t seconds[] = {1, 60, 3600, 86400, 30 * 86400, 365 * 86400};
    const char *unit = text.size > 1 ? memchr(units, text.data[text.size - 1], sizeof units) : NULL;
    uint64_t count;
    return unit && decimal_parse_clamped(slice_of(text.data, text.size - 1), &count) &&
           !__builtin_mul_overflow(count, seconds[unit - units] * 1000, duration_ms);
}

static bool is_interval(struct field field)
{
    uint64_t duration_ms;
    return read_interval(field.bytes, &duration_ms) && duration_ms > 0;
}

static bool is_positive(struct field field)
{
    return field_integer(field) > 0;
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

/* Those that only tune RabbitMQ's storage and placement promise nothing that a client can see, and
 * are accepted. One with neither choices nor `is_valid` asks for a feature that we lack. */
/* clang-format off */
static const struct argument {
    const char *name;
    unsigned scopes;
    enum field_kind kind; /* FIELD_INVALID if it may have several */
    const char *choices[CHOICES_MAX];
    const char *implied; /* by its absence */
    bool (*is_valid)(struct field field);
    const char *help;
    const char *needs; /* another argument */
} known_arguments[] = {
    {"x-queue-type", ANY_QUEUE, FIELD_STRING, {"classic", "stream"}, .implied = "classic"},
    {"x-queue-mode", ANY_QUEUE, FIELD_STRING, .choices = {"default", "lazy"}},
    {"x-queue-version", ANY_QUEUE, FIELD_INTEGER, .choices = {"1", "2"}},
    {"x-queue-leader-locator", ANY_QUEUE, FIELD_STRING,
     .choices = {"client-local", "balanced", "random", "least-leaders"}},
    {"x-queue-master-locator", ANY_QUEUE, FIELD_STRING,
     .choices = {"client-local", "balanced", "random", "min-masters"}},

    {"x-max-age", ARGUMENTS_OF_STREAM, FIELD_STRING,
     .is_valid = is_interval, .help = INTERVAL_HELP},
    {"x-max-length-bytes", ARGUMENTS_OF_STREAM, FIELD_INTEGER,
     .is_valid = is_positive, .help = "a positive number"},
    {"x-stream-max-segment-size-bytes", ARGUMENTS_OF_STREAM, FIELD_INTEGER,
     .is_valid = is_positive, .help = "a positive number"},
    {"x-initial-cluster-size", ARGUMENTS_OF_STREAM, FIELD_INTEGER,
     .is_valid = is_positive, .help = "a positive number"},
    {"x-stream-offset", ARGUMENTS_OF_CONSUMER, .is_valid = is_stream_start,
     .help = "first, last, next, an offset, a timestamp, or " INTERVAL_HELP},

    {"x-dead-letter-exchange", ARGUMENTS_OF_QUEUE, FIELD_STRING,
     .is_valid = is_name, .help = NAME_HELP},
    {"x-dead-letter-routing-key", ARGUMENTS_OF_QUEUE, FIELD_STRING,
     .is_valid = is_name, .help = NAME_HELP, .needs = "x-dead-letter-exchange"},

    {"x-consumer-timeout", ANY_QUEUE | ARGUMENTS_OF_CONSUMER, .kind = FIELD_INTEGER},
    {"x-dead-letter-exchange", ARGUMENTS_OF_STREAM, .kind = FIELD_STRING},
    {"x-dead-letter-routing-key", ARGUMENTS_OF_STREAM, .kind = FIELD_STRING},
    {"x-dead-letter-strategy", ANY_QUEUE, .kind = FIELD_STRING},
    {"x-delivery-limit", ANY_QUEUE, .kind = FIELD_INTEGER},
    {"x-expires", ANY_QUEUE, .kind = FIELD_INTEGER},
    {"x-max-age", ARGUMENTS_OF_QUEUE, .kind = FIELD_STRING},
    {"x-max-length", ANY_QUEUE, .kind = FIELD_INTEGER},
    {"x-max-length-bytes", ARGUMENTS_OF_QUEUE, .kind = FIELD_INTEGER},
    {"x-max-priority", ANY_QUEUE, .kind = FIELD_INTEGER},
    {"x-message-ttl", ANY_QUEUE, .kind = FIELD_INTEGER},
    {"x-overflow", ANY_QUEUE, .kind = FIELD_STRING},
    {"x-single-active-consumer", ANY_QUEUE, .kind = FIELD_BOOLEAN},
    {"alternate-exchange", ARGUMENTS_OF_EXCHANGE, .kind = FIELD_STRING},
    {"x-priority", ARGUMENTS_OF_CONSUMER, .kind = FIELD_INTEGER},
    {"x-stream-filter", ARGUMENTS_OF_CONSUMER, .kind = FIELD_STRING},
};
/* clang-format on */

#define SUBJECT_ARGS(subject)                                                       \
    RESOURCE_ARGS((subject)->scope == ARGUMENTS_OF_EXCHANGE ? "exchange" : "queue", \
                  (subject)->name, (subject)->vhost)

static bool is_choice(const struct argument *argument, struct slice text)
{
    for (size_t i = 0; i < CHOICES_MAX && argument->choices[i]; i++)
        if (slice_equals(text, slice_of_text(argument->choices[i])))
            return true;
    return false;
}

/* Leaves `problem` empty if there is none. */
static void find_problem(const struct argument *argument, struct field field,
                         struct buffer *problem)
{
    if (!argument->choices[0] && !argument->is_valid) {
        buffer_printf(problem, "StoatMQ does not support it");
        return;
    }
    if (argument->kind != FIELD_INVALID && field.kind != argument->kind) {
        buffer_printf(problem, "expected %s, got %s",
                      argument->kind == FIELD_STRING ? "longstr" : "integer",
                      field_type_name(field));
        return;
    }
    struct buffer text = {0};
    field_describe(&text, field);
    if (argument->is_valid ? !argument->is_valid(field)
                           : !is_choice(argument, buffer_slice(&text))) {
        buffer_printf(problem, "unsupported value '%.*s'; use %s", SLICE_ARGS(buffer_slice(&text)),
                      argument->is_valid ? argument->help : argument->choices[0]);
        for (size_t i = 1; i < CHOICES_MAX && argument->choices[i]; i++)
            buffer_printf(problem, " or %s", argument->choices[i]);
    }
    buffer_free(&text);
}

bool arguments_check(const struct subject *subject, struct slice arguments, struct error *error)
{
    struct buffer problem = {0};
    for (size_t i = 0; i < COUNT_OF(known_arguments); i++) {
        const struct argument *argument = &known_arguments[i];
        struct field field;
        if (argument->scopes & subject->scope &&
            table_find(arguments, slice_of_text(argument->name), &field)) {
            find_problem(argument, field, &problem);
            if (problem.size == 0 && argument->needs &&
                !table_find(arguments, slice_of_text(argument->needs), &field))
                buffer_printf(&problem, "it needs %s", argument->needs);
        }
        if (problem.size > 0) {
            error_format(error, REFUSED_PRECONDITION,
                         "invalid arg '%s' for " RESOURCE_FORMAT ": %.*s", argument->name,
                         SUBJECT_ARGS(subject), SLICE_ARGS(buffer_slice(&problem)));
            buffer_free(&problem);
            return false;
        }
    }
    return true;
}

static bool report_difference(const struct subject *subject, const char *name,
                              struct buffer *difference, struct error *error)
{
    error_format(error, REFUSED_PRECONDITION, "inequivalent arg '%s' for " RESOURCE_FORMAT ": %.*s",
                 name, SUBJECT_ARGS(subject), SLICE_ARGS(buffer_slice(difference)));
    buffer_free(difference);
    return false;
}

bool text_matches(const struct subject *subject, const char *name, const char *received,
                  const char *current, struct error *error)
{
    if (strcmp(received, current) == 0)
        return true;
    struct buffer difference = {0};
    buffer_printf(&difference, "received '%s' but current is '%s'", received, current);
    return report_difference(subject, name, &difference, error);
}

bool flag_matches(const struct subject *subject, const char *name, bool received, bool current,
                  struct error *error)
{
    return text_matches(subject, name, received ? "true" : "false", current ? "true" : "false",
                        error);
}

/* Of kind FIELD_INVALID if it is absent. */
static struct field value_of(const struct argument *argument, struct slice arguments)
{
    struct field field;
    if (table_find(arguments, slice_of_text(argument->name), &field))
        return field;
    if (argument->implied)
        return (struct field){'S', FIELD_STRING, slice_of_text(argument->implied)};
    return (struct field){0};
}

static void describe(struct buffer *out, struct field field, bool with_type)
{
    if (field.kind == FIELD_INVALID) {
        buffer_printf(out, "none");
        return;
    }
    buffer_printf(out, with_type ? "the value '" : "'");
    field_describe(out, field);
    buffer_printf(out, "'");
    if (with_type)
        buffer_printf(out, " of type '%s'", field_type_name(field));
}

bool arguments_match(const struct subject *subject, struct slice received, struct slice current,
                     struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(known_arguments); i++) {
        const struct argument *argument = &known_arguments[i];
        struct field new_value = value_of(argument, received);
        struct field old_value = value_of(argument, current);
        if (!(argument->scopes & subject->scope) || field_equals(new_value, old_value))
            continue;
        struct buffer difference = {0};
        buffer_printf(&difference, "received ");
        describe(&difference, new_value, new_value.kind != old_value.kind);
        buffer_printf(&difference, " but current is ");
        describe(&difference, old_value, new_value.kind != old_value.kind);
        return report_difference(subject, argument->name, &difference, error);
    }
    return true;
}

enum field_kind argument_kind(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(known_arguments); i++)
        if (known_arguments[i].scopes & ANY_QUEUE &&
            slice_equals(name, slice_of_text(known_arguments[i].name)))
            return known_arguments[i].kind;
    return FIELD_INVALID;
}

enum argument_scope arguments_queue_scope(struct slice arguments)
{
    struct field type;
    bool is_stream = table_find(arguments, SLICE("x-queue-type"), &type) &&
                     slice_equals(type.bytes, SLICE("stream"));
    return is_stream ? ARGUMENTS_OF_STREAM : ARGUMENTS_OF_QUEUE;
}

struct stream_limits arguments_stream_limits(struct slice arguments)
{
    struct stream_limits limits = {0};
    struct field field;
    if (table_find(arguments, SLICE("x-max-age"), &field))
        read_interval(field.bytes, &limits.max_age_ms);
    if (table_find(arguments, SLICE("x-max-length-bytes"), &field))
        limits.max_size_bytes = (uint64_t)field_integer(field);
    return limits;
}

bool stream_start_read(struct field field, uint64_t wall_ms, struct stream_start *start)
{
    if (field.kind == FIELD_INTEGER || field.kind == FIELD_TIMESTAMP) {
        int64_t value = field_integer(field);
        *start = field.kind == FIELD_INTEGER
                     ? (struct stream_start){START_AT_OFFSET, (uint64_t)value}
                     : (struct stream_start){START_AT_TIME,
                                             MIN((uint64_t)value, UINT64_MAX / 1000) * 1000};
        return value >= 0;
    }
    uint64_t age_ms;
    if (field.kind != FIELD_STRING)
        return false;
    if (slice_equals(field.bytes, SLICE("first")))
        *start = (struct stream_start){.kind = START_AT_FIRST};
    else if (slice_equals(field.bytes, SLICE("last")))
        *start = (struct stream_start){.kind = START_AT_LAST};
    else if (slice_equals(field.bytes, SLICE("next")))
        *start = (struct stream_start){.kind = START_AT_NEXT};
    else if (read_interval(field.bytes, &age_ms))
        *start = (struct stream_start){START_AT_TIME, wall_ms - MIN(age_ms, wall_ms)};
    else
        return false;
    return true;
}
