/* The properties of AMQP's basic class, which both protocols keep in their wire form. */
#pragma once

#include "message/table.h"

/* In wire order. */
enum property {
    PROPERTY_CONTENT_TYPE,
    PROPERTY_CONTENT_ENCODING,
    PROPERTY_HEADERS,
    PROPERTY_DELIVERY_MODE,
    PROPERTY_PRIORITY,
    PROPERTY_CORRELATION_ID,
    PROPERTY_REPLY_TO,
    PROPERTY_EXPIRATION,
    PROPERTY_MESSAGE_ID,
    PROPERTY_TIMESTAMP,
    PROPERTY_TYPE,
    PROPERTY_USER_ID,
    PROPERTY_APP_ID,
    PROPERTY_CLUSTER_ID,
    PROPERTY_COUNT,
};

enum {
    DELIVERY_MODE_TRANSIENT = 1,
    DELIVERY_MODE_PERSISTENT = 2,
};

static inline uint16_t property_flag(enum property property)
{
    return (uint16_t)(0x8000U >> property);
}

/* Unlike properties_get, this tells an empty value from none. */
static inline bool properties_have(struct slice properties, enum property property)
{
    return properties.size >= 2 &&
           (properties.data[0] << 8 | properties.data[1]) & property_flag(property);
}

/* Checks everything that a consumer's parser could trip over, the headers included. */
bool properties_validate(struct slice properties, struct error *error);

/* The value's bytes, without any length in front. Empty if the property is absent. */
struct slice properties_get(struct slice properties, enum property property);
bool properties_are_persistent(struct slice properties);
bool properties_find_header(struct slice properties, struct slice name, struct field *field);

/* The values of all that are present, as properties_get gives them. */
struct property_values {
    uint16_t flags;
    struct slice values[PROPERTY_COUNT]; /* only those of the flags are set */
};

static inline bool property_values_has(const struct property_values *values, enum property property)
{
    return values->flags & property_flag(property);
}

static inline void property_values_set(struct property_values *values, enum property property,
                                       struct slice value)
{
    values->flags |= property_flag(property);
    values->values[property] = value;
}

void properties_read(struct slice properties, struct property_values *values);
/* Each value must have a size that its property allows. */
void properties_put(struct buffer *out, const struct property_values *values);
/* Appends `properties` with the table `entries` as headers, in place of any of the same names. An
 * entry without a value only takes that header away. */
void properties_put_with_headers(struct buffer *out, struct slice properties, struct slice entries);
