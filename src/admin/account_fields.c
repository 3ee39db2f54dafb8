#include "admin/account_fields.h"

#include "base/json_text.h"
#include "base/json_tree.h"
#include "base/reader.h"

struct slice fields_plain_text(struct fields *fields, const char *name, const char *fallback,
                               size_t max_bytes)
{
    struct slice text = fields_text(fields, name, fallback, max_bytes);
    if (slice_has_byte(text, '\0'))
        fields_fail(fields, "'%s' may not have a NUL", name);
    return text;
}

struct slice fields_name(struct fields *fields, const char *name)
{
    struct slice text = fields_plain_text(fields, name, NULL, ACCOUNT_NAME_MAX_BYTES);
    if (text.size == 0)
        fields_fail(fields, "'%s' is empty", name);
    return text;
}

static bool add_tags(struct buffer *tags, size_t *count, const json_t *text)
{
    if (!json_is_string(text))
        return false;
    struct reader rest = reader_of(json_slice(text));
    while (rest.left > 0) {
        struct slice tag = slice_trim(read_past(&rest, SLICE(",")), SLICE(" \t"));
        if (tag.size == 0)
            continue;
        if (tag.size > ACCOUNT_NAME_MAX_BYTES || slice_has_byte(tag, '\0') || ++*count > TAGS_MAX)
            return false;
        buffer_printf(tags, "%s%.*s", *count > 1 ? "," : "", SLICE_ARGS(tag));
    }
    return true;
}

void fields_tags(struct fields *fields, const char *name, struct buffer *tags)
{
    const json_t *value = fields_find(fields, name);
    size_t count = 0;
    bool ok = !value || json_is_array(value) || add_tags(tags, &count, value);
    for (size_t i = 0; ok && i < json_array_size(value); i++)
        ok = add_tags(tags, &count, json_array_get(value, i));
    if (!ok)
        fields_fail(fields,
                    "'%s' must be up to %d names of up to %d bytes, in a list or with commas", name,
                    TAGS_MAX, ACCOUNT_NAME_MAX_BYTES);
}

void json_put_tags(struct buffer *json, const char *name, struct slice tags)
{
    json_put_opening(json, name, '[');
    for (struct reader rest = reader_of(tags); rest.left > 0;)
        json_put_string(json, NULL, read_past(&rest, SLICE(",")));
    put_u8(json, ']');
}
