#include "stomp/fields.h"

#include "base/decimal.h"
#include "base/rfc3339.h"
#include "broker/arguments.h"

bool stomp_require(const struct stomp_call *call, struct slice name, struct slice *value)
{
    const struct slice *found = stomp_header(call->frame, name);
    if (!found)
        return error_set_code(call->error, STOMP_MISSING_HEADER, "%.*s needs the header '%.*s'",
                              SLICE_ARGS(call->frame->command), SLICE_ARGS(name));
    *value = *found;
    return true;
}

bool stomp_refuse_header(const struct stomp_call *call, struct slice name, const char *advice)
{
    struct slice value = stomp_text(call, name);
    return error_set_code(call->error, STOMP_INVALID_HEADER, "%.*s is '%.*s'; use %s",
                          SLICE_ARGS(name), SLICE_ARGS(slice_of(value.data, MIN(value.size, 100))),
                          advice);
}

bool stomp_read_flag(const struct stomp_call *call, struct slice name, bool *value)
{
    const struct slice *text = stomp_header(call->frame, name);
    if (!text)
        return true;
    /* Python's clients write True. */
    *value = slice_spells(*text, "true");
    return *value || slice_spells(*text, "false") ||
           stomp_refuse_header(call, name, "true or false");
}

bool stomp_read_number(const struct stomp_call *call, struct slice name, uint64_t *value)
{
    const struct slice *text = stomp_header(call->frame, name);
    return !text || (decimal_parse_clamped(*text, value) && *value <= INT64_MAX) ||
           stomp_refuse_header(call, name, "a whole number from 0 to 9223372036854775807");
}

static bool take_prefix(struct slice *text, struct slice prefix)
{
    if (!slice_starts_with(*text, prefix))
        return false;
    *text = slice_of(text->data + prefix.size, text->size - prefix.size);
    return true;
}

bool stomp_read_integer(const struct stomp_call *call, struct slice name, int64_t *value)
{
    const struct slice *found = stomp_header(call->frame, name);
    if (!found)
        return true;
    bool is_negative;
    uint64_t magnitude;
    if (!decimal_parse_signed(*found, &magnitude, &is_negative) || magnitude > INT64_MAX)
        return stomp_refuse_header(call, name, "a whole number");
    *value = is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

static bool put_fraction(const struct stomp_call *call, struct buffer *table, struct slice name)
{
    struct slice value = stomp_text(call, name);
    char *text = memory_format("%.*s", SLICE_ARGS(value));
    char *end;
    double number = strtod(text, &end);
    bool is_number = value.size > 0 && end == text + value.size;
    free(text);
    if (!is_number)
        return stomp_refuse_header(call, name, "a number");
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    table_put_name(table, name, 'd');
    put_be64(table, bits);
    return true;
}

enum field_kind stomp_argument_kind(const struct stomp_frame *frame, struct slice name)
{
    bool is_key = slice_equals(name, SLICE("x-deduplication-header")) &&
                  !stomp_header(frame, SLICE("x-message-deduplication"));
    return is_key ? FIELD_INVALID : argument_kind(name);
}

static bool put_argument(const struct stomp_call *call, struct buffer *table, struct slice name)
{
    int64_t number = 0;
    bool flag = false;
    switch (stomp_argument_kind(call->frame, name)) {
    case FIELD_STRING:
        table_put_name(table, name, 'S');
        put_long_string(table, stomp_text(call, name));
        return true;
    case FIELD_INTEGER:
        if (!stomp_read_integer(call, name, &number))
            return false;
        table_put_name(table, name, 'l');
        put_be64(table, (uint64_t)number);
        return true;
    case FIELD_FLOAT:
        return put_fraction(call, table, name);
    case FIELD_BOOLEAN:
        if (!stomp_read_flag(call, name, &flag))
            return false;
        table_put_name(table, name, 't');
        put_u8(table, flag);
        return true;
    default:
        return true;
    }
}

bool stomp_read_queue_arguments(const struct stomp_call *call, struct buffer *table)
{
    for (size_t i = 0; i < call->frame->header_count; i++) {
        struct slice name = call->frame->headers[i].name;
        struct field earlier;
        if (!table_find(buffer_slice(table), name, &earlier) && !put_argument(call, table, name))
            return false;
    }
    return true;
}

static bool parse_seconds(struct slice text, uint64_t *time_ms)
{
    uint64_t seconds;
    return decimal_parse_clamped(text, &seconds) && !__builtin_mul_overflow(seconds, 1000, time_ms);
}

static bool parse_start_from(struct slice text, uint64_t wall_ms, struct stream_start *start)
{
    uint64_t value = 0;
    bool ok = true;
    if (slice_equals(text, SLICE("new"))) {
        start->kind = START_AT_NEXT;
    } else if (slice_equals(text, SLICE("first"))) {
        start->kind = START_AT_FIRST;
    } else if (slice_equals(text, SLICE("last"))) {
        start->kind = START_AT_LAST;
    } else if (take_prefix(&text, SLICE("sequence:"))) {
        ok = decimal_parse_clamped(text, &value) && value >= 1 && value <= INT64_MAX;
        *start = (struct stream_start){START_AT_OFFSET, value - 1};
    } else if (take_prefix(&text, SLICE("time:"))) {
        ok = parse_seconds(text, &value) || rfc3339_parse(text, &value);
        *start = (struct stream_start){START_AT_TIME, value};
    } else {
        ok = take_prefix(&text, SLICE("time-delta:")) && parse_seconds(text, &value);
        *start = (struct stream_start){START_AT_TIME, wall_ms - MIN(value, wall_ms)};
    }
    return ok;
}

static bool parse_stream_offset(struct slice text, uint64_t wall_ms, struct stream_start *start)
{
    if (take_prefix(&text, SLICE("timestamp="))) {
        start->kind = START_AT_TIME;
        return parse_seconds(text, &start->value);
    }
    bool is_offset = take_prefix(&text, SLICE("offset="));
    start->kind = START_AT_OFFSET;
    if (decimal_parse_clamped(text, &start->value))
        return start->value <= INT64_MAX;
    return !is_offset && stream_start_read((struct field){'S', FIELD_STRING, text}, wall_ms, start);
}

bool stomp_read_stream_start(const struct stomp_call *call, struct stream_start *start)
{
    uint64_t wall_ms = call->connection->broker->clock->wall_ms;
    const struct slice *text = stomp_header(call->frame, SLICE("start-from"));
    if (text)
        return parse_start_from(*text, wall_ms, start) ||
               stomp_refuse_header(call, SLICE("start-from"),
                                   "new, first, last, sequence:N from 1, time:T in RFC 3339 or "
                                   "Unix seconds, or time-delta:SECONDS");
    text = stomp_header(call->frame, SLICE("x-stream-offset"));
    return !text || parse_stream_offset(*text, wall_ms, start) ||
           stomp_refuse_header(call, SLICE("x-stream-offset"),
                               "first, last, next, offset=N or timestamp=SECONDS");
}
