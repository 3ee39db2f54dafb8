/* The properties of AMQP's basic class, which both protocols keep in their wire form. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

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
    DELIVERY_MODE_PERSISTENT = 2
};

static inline uint16_t property_flag(enum property property)
{
    return (uint16_t)(0x8000U >> property);
}

/* Checks everything that a consumer's parser could trip over, the headers included. */
bool properties_validate(struct slice properties, struct error *error);

/* The value's bytes, without any length in front. Empty if the property is absent. */
struct slice properties_get(struct slice properties, enum property property);
bool properties_are_persistent(struct slice properties);
