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
