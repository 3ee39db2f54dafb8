#include "base/json_text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/logger.h"
#include "base/rfc3339.h"

static void put_name(struct buffer *json, const char *name)
{
    if (json->size > 0 && !slice_has_byte(SLICE("{[:,"), json->data[json->size - 1]))
        put_u8(json, ',');
    if (!name)
        return;
    put_u8(json, '"');
    put_bytes(json, slice_of_text(name));
    put_bytes(json, SLICE("\":"));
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

void json_put_key(struct buffer *json, struct slice key)
{
    json_put_string(json, NULL, key);
    put_u8(json, ':');
}

void json_put_raw(struct buffer *json, const char *name, struct slice value)
{
    put_name(json, name);
    put_bytes(json, value);
}

static void put_null(struct buffer *json, const char *name)
{
    json_put_raw(json, name, SLICE("null"));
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

void json_put_signed(struct buffer *json, const char *name, int64_t value)
{
    json_put_raw(json, name, value < 0 ? SLICE("-") : SLICE(""));
    put_decimal(json, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* With no more digits than it takes to read it back, and never like an integer. */
void json_put_real(struct buffer *json, const char *name, double value)
{
    if (!isfinite(value)) {
        put_null(json, name);
        return;
    }
    char text[32];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    json_put_raw(json, name, slice_of_text(text));
    if (!strpbrk(text, ".e"))
        put_bytes(json, SLICE(".0"));
}

void json_put_flag(struct buffer *json, const char *name, bool value)
{
    json_put_raw(json, name, value ? SLICE("true") : SLICE("false"));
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
