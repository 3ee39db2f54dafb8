#include "message/selector_names.h"

#include <math.h>

#include "base/memory.h"
#include "message/properties.h"
#include "message/table.h"

enum {
    JMS_DEFAULT_PRIORITY = 4
};

/* As seconds this is in the year 5138, and as milliseconds in 1973. */
#define TIMESTAMP_MAX_SECONDS INT64_C(100000000000)

struct selector_alias {
    const char *name;
    enum property property;
    struct selector_value (*read)(struct slice bytes);
    struct selector_value (*if_absent)(void);
};

static struct selector_value read_number(struct slice bytes)
{
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | bytes.data[i];
    return number <= INT64_MAX ? selector_of_exact((int64_t)number)
                               : selector_of_approximate((double)number);
}

/* JMS counts milliseconds and AMQP seconds, and STOMP clients send either. */
static struct selector_value read_milliseconds(struct slice bytes)
{
    struct selector_value time = read_number(bytes);
    if (time.kind == SELECTOR_EXACT && time.exact < TIMESTAMP_MAX_SECONDS)
        time.exact *= 1000;
    return time;
}

static struct selector_value read_persistent(struct slice bytes)
{
    return selector_of_boolean(bytes.data[0] == DELIVERY_MODE_PERSISTENT);
}

static struct selector_value not_persistent(void)
{
    return selector_of_boolean(false);
}

static struct selector_value default_mode(void)
{
    return selector_of_text(SLICE("NON_PERSISTENT"));
}

static struct selector_value read_mode(struct slice bytes)
{
    return read_persistent(bytes).boolean ? selector_of_text(SLICE("PERSISTENT")) : default_mode();
}

static struct selector_value default_priority(void)
{
    return selector_of_exact(JMS_DEFAULT_PRIORITY);
}

static const struct selector_alias aliases[] = {
    {"JMSCorrelationID", PROPERTY_CORRELATION_ID, selector_of_text, NULL},
    {"JMSDeliveryMode", PROPERTY_DELIVERY_MODE, read_mode, default_mode},
    {"JMSMessageID", PROPERTY_MESSAGE_ID, selector_of_text, NULL},
    {"JMSPriority", PROPERTY_PRIORITY, read_number, default_priority},
    {"JMSTimestamp", PROPERTY_TIMESTAMP, read_milliseconds, NULL},
    {"JMSType", PROPERTY_TYPE, selector_of_text, NULL},
    {"amqp-message-id", PROPERTY_MESSAGE_ID, selector_of_text, NULL},
    {"app-id", PROPERTY_APP_ID, selector_of_text, NULL},
    {"content-encoding", PROPERTY_CONTENT_ENCODING, selector_of_text, NULL},
    {"content-type", PROPERTY_CONTENT_TYPE, selector_of_text, NULL},
    {"correlation-id", PROPERTY_CORRELATION_ID, selector_of_text, NULL},
    {"expiration", PROPERTY_EXPIRATION, selector_of_text, NULL},
    {"persistent", PROPERTY_DELIVERY_MODE, read_persistent, not_persistent},
    {"priority", PROPERTY_PRIORITY, read_number, NULL},
    {"reply-to", PROPERTY_REPLY_TO, selector_of_text, NULL},
    {"timestamp", PROPERTY_TIMESTAMP, read_number, NULL},
    {"type", PROPERTY_TYPE, selector_of_text, NULL},
    {"user-id", PROPERTY_USER_ID, selector_of_text, NULL},
};

const struct selector_alias *selector_find_alias(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        if (slice_equals(name, slice_of_text(aliases[i].name)))
            return &aliases[i];
    }
    return NULL;
}

static struct selector_value value_of(struct field field)
{
    switch (field.kind) {
    case FIELD_VOID:
        return SELECTOR_NULL;
    case FIELD_BOOLEAN:
        return selector_of_boolean(field_integer(field) != 0);
    case FIELD_INTEGER:
        return selector_of_exact(field_integer(field));
    case FIELD_TIMESTAMP:
        return read_number(field.bytes);
    case FIELD_FLOAT:
        return isnan(field_float(field)) ? (struct selector_value){.kind = SELECTOR_OPAQUE}
                                         : selector_of_approximate(field_float(field));
    case FIELD_DECIMAL:
        return selector_of_approximate(field_decimal(field));
    case FIELD_STRING:
    case FIELD_BYTES:
        return selector_of_text(field.bytes);
    default:
        return (struct selector_value){.kind = SELECTOR_OPAQUE};
    }
}

struct selector_value selector_look_up(struct slice properties, struct slice name,
                                       const struct selector_alias *alias)
{
    if (alias && properties_have(properties, alias->property))
        return alias->read(properties_get(properties, alias->property));
    struct field field;
    if (table_find(properties_get(properties, PROPERTY_HEADERS), name, &field))
        return value_of(field);
    return alias && alias->if_absent ? alias->if_absent() : SELECTOR_NULL;
}
