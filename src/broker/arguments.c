#include "broker/arguments.h"

#include "broker/refusal.h"
#include "broker/vhost.h"
#include "message/table.h"

enum {
    CHOICES_MAX = 4
};

/* The arguments with choices tune RabbitMQ's storage and placement, and promise nothing that a
 * client can see. */
static const struct argument {
    enum argument_scope scope;
    enum field_kind kind; /* FIELD_INVALID if we lack the feature */
    const char *name;
    const char *choices[CHOICES_MAX];
    const char *implied; /* by its absence */
} known_arguments[] = {
    {ARGUMENTS_OF_QUEUE, FIELD_STRING, "x-queue-type", {"classic"}, "classic"},
    {ARGUMENTS_OF_QUEUE, FIELD_STRING, "x-queue-mode", {"default", "lazy"}, NULL},
    {ARGUMENTS_OF_QUEUE, FIELD_INTEGER, "x-queue-version", {"1", "2"}, NULL},
    {ARGUMENTS_OF_QUEUE,
     FIELD_STRING,
     "x-queue-leader-locator",
     {"client-local", "balanced", "random", "least-leaders"},
     NULL},
    {ARGUMENTS_OF_QUEUE,
     FIELD_STRING,
     "x-queue-master-locator",
     {"client-local", "balanced", "random", "min-masters"},
     NULL},
    {ARGUMENTS_OF_QUEUE, .name = "x-consumer-timeout"},
    {ARGUMENTS_OF_QUEUE, .name = "x-dead-letter-exchange"},
    {ARGUMENTS_OF_QUEUE, .name = "x-dead-letter-routing-key"},
    {ARGUMENTS_OF_QUEUE, .name = "x-dead-letter-strategy"},
    {ARGUMENTS_OF_QUEUE, .name = "x-delivery-limit"},
    {ARGUMENTS_OF_QUEUE, .name = "x-expires"},
    {ARGUMENTS_OF_QUEUE, .name = "x-max-age"},
    {ARGUMENTS_OF_QUEUE, .name = "x-max-length"},
    {ARGUMENTS_OF_QUEUE, .name = "x-max-length-bytes"},
    {ARGUMENTS_OF_QUEUE, .name = "x-max-priority"},
    {ARGUMENTS_OF_QUEUE, .name = "x-message-ttl"},
    {ARGUMENTS_OF_QUEUE, .name = "x-overflow"},
    {ARGUMENTS_OF_QUEUE, .name = "x-single-active-consumer"},
    {ARGUMENTS_OF_EXCHANGE, .name = "alternate-exchange"},
    {ARGUMENTS_OF_CONSUMER, .name = "x-consumer-timeout"},
    {ARGUMENTS_OF_CONSUMER, .name = "x-priority"},
    {ARGUMENTS_OF_CONSUMER, .name = "x-stream-offset"},
};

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
    if (argument->kind == FIELD_INVALID) {
        buffer_printf(problem, "StoatMQ does not support it");
        return;
    }
    if (field.kind != argument->kind) {
        buffer_printf(problem, "expected %s, got %s",
                      argument->kind == FIELD_STRING ? "longstr" : "integer",
                      field_type_name(field));
        return;
    }
    struct buffer text = {0};
    field_describe(&text, field);
    if (!is_choice(argument, buffer_slice(&text))) {
        buffer_printf(problem, "unsupported value '%.*s'; use", SLICE_ARGS(buffer_slice(&text)));
        for (size_t i = 0; i < CHOICES_MAX && argument->choices[i]; i++)
            buffer_printf(problem, "%s %s", i > 0 ? " or" : "", argument->choices[i]);
    }
    buffer_free(&text);
}

bool arguments_check(const struct subject *subject, struct slice arguments, struct error *error)
{
    struct buffer problem = {0};
    for (size_t i = 0; i < COUNT_OF(known_arguments); i++) {
        const struct argument *argument = &known_arguments[i];
        struct field field;
        if (argument->scope == subject->scope &&
            table_find(arguments, slice_of_text(argument->name), &field))
            find_problem(argument, field, &problem);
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
        if (argument->scope != subject->scope || field_equals(new_value, old_value))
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
