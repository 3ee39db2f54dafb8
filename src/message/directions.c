#include "message/directions.h"

#include "base/decimal.h"
#include "base/memory.h"
#include "message/properties.h"

bool directions_are_among(struct slice properties)
{
    struct reader headers = reader_of(properties_get(properties, PROPERTY_HEADERS));
    struct slice name;
    for (struct field field; table_next(&headers, &name, &field);)
        if (slice_equals(name, SLICE("CC")) || slice_equals(name, SLICE("BCC")) ||
            slice_equals(name, SLICE("x-delay")))
            return true;
    return false;
}

bool directions_check(struct slice properties, struct error *error)
{
    static const char *const names[] = {"CC", "BCC"};
    struct field field;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (properties_find_header(properties, slice_of_text(names[i]), &field) &&
            field.kind != FIELD_ARRAY)
            return error_set(error, "invalid message: {unacceptable_type_in_header,\"%s\",%s}",
                             names[i], field_type_name(field));
    return true;
}

struct reader directions_keys(const struct message *message, const char *header)
{
    struct field field;
    bool has_keys =
        message->has_directions && !message->has_new_key &&
        properties_find_header(message_properties(message), slice_of_text(header), &field) &&
        field.kind == FIELD_ARRAY;
    return reader_of(has_keys ? field.bytes : SLICE(""));
}

bool directions_next_key(struct reader *keys, struct slice *key)
{
    for (struct field item; array_next(keys, &item);) {
        *key = item.bytes;
        if (item.kind == FIELD_STRING)
            return true;
    }
    return false;
}

uint64_t directions_delay_ms(const struct message *message)
{
    struct field field;
    uint64_t delay_ms = 0;
    bool is_negative;
    if (!message->has_directions ||
        !properties_find_header(message_properties(message), SLICE("x-delay"), &field))
        return 0;
    if (field.kind == FIELD_INTEGER)
        delay_ms = (uint64_t)MAX(field_integer(field), 0);
    else if (field.kind == FIELD_FLOAT && field_float(field) > 0)
        delay_ms = (uint64_t)MIN(field_float(field), (double)DURATION_MAX_MS);
    else if (field.kind != FIELD_STRING ||
             !decimal_parse_signed(field.bytes, &delay_ms, &is_negative) || is_negative)
        return 0;
    return MIN(delay_ms, (uint64_t)DURATION_MAX_MS);
}
