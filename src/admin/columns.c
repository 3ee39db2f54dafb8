#include "admin/columns.h"

#include "base/json_text.h"
#include "base/reader.h"

/* Takes a key or a value, and the character that ends it. */
static struct slice read_part(struct reader *json)
{
    size_t depth = 0;
    size_t size = 0;
    for (bool is_in_string = false; size < json->left; size++) {
        uint8_t byte = json->next[size];
        if (is_in_string && byte == '\\')
            size++;
        else if (byte == '"')
            is_in_string = !is_in_string;
        else if (is_in_string)
            continue;
        else if (byte == '{' || byte == '[')
            depth++;
        else if (depth > 0)
            depth -= byte == '}' || byte == ']';
        else if (byte == ',' || byte == ':' || byte == '}')
            break;
    }
    struct slice part = read_bytes(json, size);
    read_bytes(json, 1);
    return part;
}

/* It has none unless it is an object. */
static struct reader members_of(struct slice json)
{
    struct reader members = reader_of(json);
    if (read_u8(&members) != '{')
        reader_fail(&members);
    return members;
}

static bool next_member(struct reader *members, struct slice *name, struct slice *value)
{
    struct slice key = read_part(members);
    *value = read_part(members);
    *name = key.size >= 2 ? slice_of(key.data + 1, key.size - 2) : key;
    return !members->failed;
}

struct slice columns_find(struct slice json, struct slice column)
{
    for (struct reader steps = reader_of(column); !steps.failed;) {
        struct slice step = read_past(&steps, SLICE("."));
        struct reader members = members_of(json);
        struct slice name;
        do {
            if (!next_member(&members, &name, &json))
                return SLICE("");
        } while (!slice_equals(name, step));
    }
    return json;
}

/* Returns whether one of them is `name`. Otherwise `inner` has the rest of those inside it. */
static bool select_inside(struct slice columns, struct slice name, struct buffer *inner)
{
    for (struct reader rest = reader_of(columns); rest.left > 0;) {
        struct reader column = reader_of(read_past(&rest, SLICE(",")));
        if (!slice_equals(read_past(&column, SLICE(".")), name))
            continue;
        if (column.failed)
            return true;
        put_bytes(inner, read_rest(&column));
        put_u8(inner, ',');
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as `json` */
void columns_put(struct buffer *out, struct slice json, struct slice columns)
{
    struct reader members = members_of(json);
    if (columns.size == 0 || members.failed) {
        json_put_raw(out, NULL, json);
        return;
    }
    json_put_opening(out, NULL, '{');
    for (struct slice name, value; next_member(&members, &name, &value);) {
        struct buffer inner = {0};
        bool is_whole = select_inside(columns, name, &inner);
        if (is_whole || inner.size > 0) {
            json_put_raw(out, NULL, slice_of(name.data - 1, name.size + sizeof "\"\":" - 1));
            columns_put(out, value, is_whole ? SLICE("") : buffer_slice(&inner));
        }
        buffer_free(&inner);
    }
    put_u8(out, '}');
}
