/* What routes choose an event by, and name its destination with. */
#pragma once

#include "base/buffer.h"

enum event_fact {
    FACT_REALM,
    FACT_TYPE, /* LOGIN, or USER_CREATE */
    FACT_KIND, /* EVENT or ADMIN_EVENT */
    FACT_RESOURCE_TYPE,
    FACT_OPERATION_TYPE,
    FACT_RESULT, /* SUCCESS or ERROR */
    FACT_COUNT,
};

struct event_facts {
    struct slice values[FACT_COUNT]; /* empty for what the event lacks */
};

/* Appends `value` as one word of a routing key or a destination: `none` if it is empty, and with
 * `_` for each ASCII character that is not a letter, a digit or `-`. */
static inline void event_fact_put_word(struct buffer *out, struct slice value)
{
    if (value.size == 0)
        put_bytes(out, SLICE("none"));
    for (size_t i = 0; i < value.size; i++) {
        uint8_t byte = value.data[i];
        bool is_plain = byte >= 0x80 || byte == '-' || (byte >= '0' && byte <= '9') ||
                        ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
        put_u8(out, is_plain ? byte : '_');
    }
}
