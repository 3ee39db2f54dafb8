#include "message/properties.h"

#include "base/reader.h"
#include "message/table.h"

enum {
    UNDEFINED_FLAGS = 0x0003
};

static struct slice read_property(struct reader *reader, enum property property)
{
    switch (property) {
    case PROPERTY_HEADERS:
        return read_long_string(reader);
    case PROPERTY_DELIVERY_MODE:
    case PROPERTY_PRIORITY:
        return read_bytes(reader, sizeof(uint8_t));
    case PROPERTY_TIMESTAMP:
        return read_bytes(reader, sizeof(uint64_t));
    default:
        return read_short_string(reader);
    }
}

/* Takes the first of the remaining flags, which are not all zero. */
static enum property take_flag(uint16_t *flags)
{
    enum property property = (enum property)(__builtin_clz(*flags) - 16);
    *flags &= (uint16_t)~property_flag(property);
    return property;
}

bool properties_validate(struct slice properties, struct error *error)
{
    struct reader reader = reader_of(properties);
    uint16_t flags = read_be16(&reader);
    if (flags & UNDEFINED_FLAGS)
        return error_set(error, "property flags 0x%04x name properties that don't exist", flags);

    while (flags != 0) {
        enum property property = take_flag(&flags);
        struct slice value = read_property(&reader, property);
        if (property == PROPERTY_HEADERS && !table_validate(value, error))
            return false;
    }
    return reader_is_done(&reader) || error_set(error, "properties don't match their flags");
}

struct slice properties_get(struct slice properties, enum property property)
{
    struct reader reader = reader_of(properties);
    uint16_t flags = read_be16(&reader);
    struct slice value = {0};
    while (flags & property_flag(property))
        value = read_property(&reader, take_flag(&flags));
    return value;
}

bool properties_are_persistent(struct slice properties)
{
    struct slice mode = properties_get(properties, PROPERTY_DELIVERY_MODE);
    return mode.size > 0 && mode.data[0] == DELIVERY_MODE_PERSISTENT;
}

bool properties_find_header(struct slice properties, struct slice name, struct field *field)
{
    return table_find(properties_get(properties, PROPERTY_HEADERS), name, field);
}

void properties_read(struct slice properties, struct property_values *values)
{
    struct reader reader = reader_of(properties);
    values->flags = read_be16(&reader);
    for (uint16_t flags = values->flags; flags != 0;) {
        enum property property = take_flag(&flags);
        values->values[property] = read_property(&reader, property);
    }
}

void properties_put(struct buffer *out, const struct property_values *values)
{
    put_be16(out, values->flags);
    for (uint16_t flags = values->flags; flags != 0;) {
        enum property property = take_flag(&flags);
        struct slice value = values->values[property];
        if (property == PROPERTY_HEADERS)
            put_long_string(out, value);
        else if (property == PROPERTY_DELIVERY_MODE || property == PROPERTY_PRIORITY ||
                 property == PROPERTY_TIMESTAMP)
            put_bytes(out, value);
        else
            put_short_string(out, value);
    }
}

static void put_entries_not_in(struct buffer *out, struct slice table, struct slice others)
{
    struct reader rest = reader_of(table);
    struct slice name;
    struct field field;
    for (struct reader entry = rest; rest.left > 0 && table_next(&rest, &name, &field);
         entry = rest)
        if (!table_find(others, name, &field))
            put_bytes(out, read_bytes(&entry, entry.left - rest.left));
}

void properties_put_with_headers(struct buffer *out, struct slice properties, struct slice entries)
{
    struct buffer headers = {0};
    put_entries_not_in(&headers, properties_get(properties, PROPERTY_HEADERS), entries);
    struct reader rest = reader_of(entries);
    struct slice name;
    for (struct field field; table_next(&rest, &name, &field);)
        if (field.kind != FIELD_VOID)
            table_put_field(&headers, name, field);

    struct property_values values;
    properties_read(properties, &values);
    property_values_set(&values, PROPERTY_HEADERS, buffer_slice(&headers));
    properties_put(out, &values);
    buffer_free(&headers);
}
