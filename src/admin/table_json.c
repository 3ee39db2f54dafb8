#include "admin/table_json.h"

#include "base/json_text.h"
#include "base/json_tree.h"

/* NOLINTBEGIN(misc-no-recursion): at most TABLE_MAX_DEPTH deep */

void json_put_table(struct buffer *json, const char *name, struct slice table)
{
    json_put_opening(json, name, '{');
    struct reader entries = reader_of(table);
    struct slice key;
    for (struct field field; table_next(&entries, &key, &field);) {
        json_put_key(json, key);
        json_put_field(json, NULL, field);
    }
    put_u8(json, '}');
}

static void put_array(struct buffer *json, const char *name, struct slice array)
{
    json_put_opening(json, name, '[');
    struct reader items = reader_of(array);
    for (struct field field; array_next(&items, &field);)
        json_put_field(json, NULL, field);
    put_u8(json, ']');
}

void json_put_field(struct buffer *json, const char *name, struct field field)
{
    switch (field.kind) {
    case FIELD_BOOLEAN:
        json_put_flag(json, name, field_integer(field) != 0);
        break;
    case FIELD_INTEGER:
    case FIELD_TIMESTAMP:
        json_put_signed(json, name, field_integer(field));
        break;
    case FIELD_FLOAT:
        json_put_real(json, name, field_float(field));
        break;
    case FIELD_DECIMAL:
        json_put_real(json, name, field_decimal(field));
        break;
    case FIELD_STRING:
    case FIELD_BYTES:
        json_put_string(json, name, field.bytes);
        break;
    case FIELD_ARRAY:
        put_array(json, name, field.bytes);
        break;
    case FIELD_TABLE:
        json_put_table(json, name, field.bytes);
        break;
    default:
        json_put_text(json, name, NULL);
    }
}

static bool put_value(struct buffer *out, json_t *value, unsigned depth, struct error *error);

static bool put_items(struct buffer *out, json_t *items, unsigned depth, struct error *error)
{
    if (depth >= TABLE_MAX_DEPTH)
        return error_set(error, "it is nested more than %d deep", TABLE_MAX_DEPTH);
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!put_value(out, json_array_get(items, i), depth, error))
            return false;
    for (void *at = json_object_iter(items); at; at = json_object_iter_next(items, at)) {
        struct slice name = slice_of(json_object_iter_key(at), json_object_iter_key_len(at));
        if (name.size > UINT8_MAX)
            return error_set(error, "a name is longer than %d bytes", UINT8_MAX);
        put_short_string(out, name);
        if (!put_value(out, json_object_iter_value(at), depth, error))
            return false;
    }
    return true;
}

static bool put_nested(struct buffer *out, json_t *value, unsigned depth, struct error *error)
{
    put_u8(out, json_is_array(value) ? 'A' : 'F');
    put_be32(out, 0);
    size_t start = out->size;
    bool ok = put_items(out, value, depth + 1, error);
    set_be32(out->data + start - sizeof(uint32_t), (uint32_t)(out->size - start));
    return ok;
}

static bool put_value(struct buffer *out, json_t *value, unsigned depth, struct error *error)
{
    if (json_is_object(value) || json_is_array(value))
        return put_nested(out, value, depth, error);
    if (json_is_string(value)) {
        put_u8(out, 'S');
        put_long_string(out, json_slice(value));
    } else if (json_is_number(value)) {
        uint64_t bits = (uint64_t)json_integer_value(value);
        if (json_is_real(value))
            memcpy(&bits, &(double){json_real_value(value)}, sizeof bits);
        put_u8(out, json_is_real(value) ? 'd' : 'l');
        put_be64(out, bits);
    } else if (json_is_boolean(value)) {
        put_u8(out, 't');
        put_u8(out, json_is_true(value));
    } else {
        put_u8(out, 'V');
    }
    return true;
}

/* NOLINTEND(misc-no-recursion) */

bool table_from_json(struct buffer *table, json_t *object, struct error *error)
{
    return put_items(table, object, 0, error);
}
