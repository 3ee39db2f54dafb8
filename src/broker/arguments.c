#include "broker/arguments.h"

#include "broker/refusal.h"
#include "broker/vhost.h"

#define SUBJECT_ARGS(subject)                                                       \
    RESOURCE_ARGS((subject)->scope == ARGUMENTS_OF_EXCHANGE ? "exchange" : "queue", \
                  (subject)->name, (subject)->vhost)

#define for_each_argument(argument) \
    for (const struct argument *(argument) = known_arguments; (argument)->name; (argument)++)

static const struct argument *find_argument(struct slice name, unsigned scopes)
{
    for_each_argument(argument)
        if (argument->scopes & scopes && slice_equals(name, slice_of_text(argument->name)))
            return argument;
    return NULL;
}

static void find_problem(const struct subject *subject, struct slice arguments, struct slice name,
                         struct field field, struct buffer *problem)
{
    const struct argument *argument = find_argument(name, subject->scope);
    if (!argument) {
        if (subject->scope & ARGUMENTS_OF_ANY_QUEUE && find_argument(name, ARGUMENTS_OF_ANY_QUEUE))
            buffer_printf(problem, "it is not for this type of queue");
        return;
    }
    argument_find_problem(argument, field, problem);
    if (problem->size == 0 && argument->needs &&
        !table_find(arguments, slice_of_text(argument->needs), &field))
        buffer_printf(problem, "it needs %s", argument->needs);
}

bool arguments_check(const struct subject *subject, struct slice arguments, struct error *error)
{
    struct buffer problem = {0};
    struct reader table = reader_of(arguments);
    struct slice name = {0};
    struct field field;
    /* RabbitMQ has other words for those that name an exchange. */
    const char *link =
        subject->scope == ARGUMENTS_OF_EXCHANGE ? "alternate-exchange" : "x-dead-letter-exchange";
    if (subject->scope != ARGUMENTS_OF_CONSUMER &&
        table_find(arguments, slice_of_text(link), &field) && field.kind != FIELD_STRING)
        return error_set_code(error, REFUSED_PRECONDITION,
                              "invalid type '%s' for arg '%s' in " RESOURCE_FORMAT,
                              field_type_name(field), link, SUBJECT_ARGS(subject));
    while (problem.size == 0 && table_next(&table, &name, &field))
        find_problem(subject, arguments, name, field, &problem);
    bool ok = problem.size == 0 || arguments_refuse(subject, name, buffer_slice(&problem), error);
    buffer_free(&problem);
    return ok;
}

bool arguments_refuse(const struct subject *subject, struct slice name, struct slice problem,
                      struct error *error)
{
    return error_set_code(error, REFUSED_PRECONDITION,
                          "invalid arg '%.*s' for " RESOURCE_FORMAT ": %.*s", SLICE_ARGS(name),
                          SUBJECT_ARGS(subject), SLICE_ARGS(problem));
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
    for_each_argument(argument) {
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
    const struct argument *argument =
        slice_starts_with(name, SLICE("x-")) ? find_argument(name, ARGUMENTS_OF_ANY_QUEUE) : NULL;
    if (!argument)
        return FIELD_INVALID;
    return argument->kind == FIELD_INVALID ? FIELD_FLOAT : argument->kind;
}

enum argument_scope arguments_queue_scope(struct slice arguments)
{
    struct field type;
    if (!table_find(arguments, SLICE("x-queue-type"), &type))
        return ARGUMENTS_OF_CLASSIC;
    if (slice_equals(type.bytes, SLICE("stream")))
        return ARGUMENTS_OF_STREAM;
    return slice_equals(type.bytes, SLICE("quorum")) ? ARGUMENTS_OF_QUORUM : ARGUMENTS_OF_CLASSIC;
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
    else if (interval_read(field.bytes, &age_ms))
        *start = (struct stream_start){START_AT_TIME, wall_ms - MIN(age_ms, wall_ms)};
    else
        return false;
    return true;
}
