#include "admin/account_fields.h"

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
    struct reader rest = reader_of(slice_of(json_string_value(text), json_string_length(text)));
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

bool fields_end(const struct fields *fields, struct error *error)
{
    if (fields->failed)
        *error = fields->error;
    return !fields->failed;
}

bool api_move_name(struct api_call *call, size_t index, const char *member, struct error *error)
{
    struct slice name = call->names[index];
    if (!slice_is_utf8(name))
        return error_set(error, "'%s' in the path is not UTF-8", member);
    json_object_set_new(call->body, member,
                        json_stringn_nocheck((const char *)name.data, name.size));
    return true;
}

bool api_check_heeded(const char *unheeded, struct error *error)
{
    return !unheeded || error_set(error, "%s", unheeded);
}

void api_conclude(struct api_call *call, bool is_done, bool is_new, const struct error *error)
{
    if (is_done)
        api_confirm_put(call, is_new);
    else
        api_refuse_for(call, error);
}

bool api_shows_all(const struct login *login, void *const path[])
{
    (void)login, (void)path;
    return true;
}
