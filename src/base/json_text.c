#include "base/json_text.h"

#include "base/decimal.h"
#include "base/logger.h"
#include "base/rfc3339.h"

static void put_name(struct buffer *json, const char *name)
{
    if (json->size > 0 && !slice_has_byte(SLICE("{["), json->data[json->size - 1]))
        put_u8(json, ',');
    if (name)
        buffer_printf(json, "\"%s\":", name);
}

void json_put_opening(struct buffer *json, const char *name, char bracket)
{
    put_name(json, name);
    put_u8(json, (uint8_t)bracket);
}

void json_put_string(struct buffer *json, const char *name, struct slice value)
{
    json_put_opening(json, name, '"');
    logger_put_escaped(json, value, LOGGER_JSON);
    put_u8(json, '"');
}

static void put_null(struct buffer *json, const char *name)
{
    put_name(json, name);
    put_bytes(json, SLICE("null"));
}

void json_put_text(struct buffer *json, const char *name, const char *value)
{
    if (value)
        json_put_string(json, name, slice_of_text(value));
    else
        put_null(json, name);
}

void json_put_number(struct buffer *json, const char *name, uint64_t value)
{
    put_name(json, name);
    put_decimal(json, value);
}

void json_put_flag(struct buffer *json, const char *name, bool value)
{
    put_name(json, name);
    put_bytes(json, value ? SLICE("true") : SLICE("false"));
}

void json_put_time(struct buffer *json, const char *name, uint64_t wall_ms)
{
    if (wall_ms == 0) {
        put_null(json, name);
        return;
    }
    json_put_opening(json, name, '"');
    rfc3339_put(json, wall_ms);
    put_u8(json, '"');
}
