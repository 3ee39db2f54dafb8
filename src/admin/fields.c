#include "admin/fields.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "admin/table_json.h"
#include "base/decimal.h"
#include "base/json_tree.h"

void fields_fail(struct fields *fields, const char *format, ...)
{
    if (fields->failed)
        return;
    fields->failed = true;
    fields->error.code = 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fields->error.message, sizeof fields->error.message, format, arguments);
    va_end(arguments);
}

bool fields_end(const struct fields *fields, struct error *error)
{
    if (fields->failed)
        *error = fields->error;
    return !fields->failed;
}

void fields_check_name(struct fields *fields, struct slice name)
{
    if (name.size > UINT8_MAX || !slice_is_utf8(name))
        fields_fail(fields, "a name is at most %d bytes of UTF-8", UINT8_MAX);
    else if (slice_has_byte(name, '\r') || slice_has_byte(name, '\n'))
        fields_fail(fields, "a name can't have a line break, since AMQP's clients couldn't use it");
}

json_t *fields_find(const struct fields *fields, const char *name)
{
    json_t *value = json_object_get(fields->object, name);
    return json_is_null(value) ? NULL : value;
}

struct slice fields_text(struct fields *fields, const char *name, const char *fallback,
                         size_t max_bytes)
{
    const json_t *value = fields_find(fields, name);
    if (!value && fallback)
        return slice_of_text(fallback);
    if (!value)
        fields_fail(fields, "'%s' is missing", name);
    else if (!json_is_string(value))
        fields_fail(fields, "'%s' must be a string", name);
    else if (json_string_length(value) > max_bytes)
        fields_fail(fields, "'%s' is longer than %zu bytes", name, max_bytes);
    else
        return json_slice(value);
    return SLICE("");
}

bool fields_flag(struct fields *fields, const char *name, bool fallback)
{
    const json_t *value = fields_find(fields, name);
    if (json_is_true(value) || slice_spells(json_slice(value), "true"))
        return true;
    if (json_is_false(value) || slice_spells(json_slice(value), "false"))
        return false;
    if (value)
        fields_fail(fields, "'%s' must be true or false", name);
    return fallback;
}

static bool read_integer(const json_t *value, int64_t *integer)
{
    uint64_t magnitude;
    bool is_negative;
    *integer = json_integer_value(value);
    if (json_is_integer(value))
        return true;
    if (!decimal_parse_signed(json_slice(value), &magnitude, &is_negative) || magnitude > INT64_MAX)
        return false;
    *integer = is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

int64_t fields_integer(struct fields *fields, const char *name, int64_t fallback, int64_t min,
                       int64_t max)
{
    const json_t *value = fields_find(fields, name);
    int64_t integer;
    if (value && read_integer(value, &integer) && integer >= min && integer <= max)
        return integer;
    if (value)
        fields_fail(fields, "'%s' must be a whole number from %" PRId64 " to %" PRId64, name, min,
                    max);
    return fallback;
}

/* Erlang and PHP write an empty object as an empty list. */
void fields_table(struct fields *fields, const char *name, struct buffer *table)
{
    json_t *value = fields_find(fields, name);
    struct error error;
    if (!value || (json_is_array(value) && json_array_size(value) == 0))
        return;
    if (!json_is_object(value))
        fields_fail(fields, "'%s' must be an object", name);
    else if (!table_from_json(table, value, &error))
        fields_fail(fields, "'%s': %s", name, error.message);
}
