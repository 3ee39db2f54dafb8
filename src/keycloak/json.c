#include "keycloak/json.h"

#include <stdlib.h>

#include "base/buffer.h"

#define ESCAPE_BYTES (sizeof "\\u0000" - 1)

/* The code unit of the escape at `at`, or -1 if there is none. */
static long read_escape(struct slice text, size_t at)
{
    char digits[5] = "";
    if (text.size - at < ESCAPE_BYTES || memcmp(text.data + at, "\\u", 2) != 0)
        return -1;
    memcpy(digits, text.data + at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static bool is_high_surrogate(long unit)
{
    return unit >= 0xD800 && unit <= 0xDBFF;
}

static bool is_low_surrogate(long unit)
{
    return unit >= 0xDC00 && unit <= 0xDFFF;
}

/* Java writes whatever a string holds, and Jansson refuses half a surrogate pair, or a NUL in a
 * name. One event with such text must not block all that follow it. */
static void replace_unreadable_escapes(struct buffer *text)
{
    struct slice whole = buffer_slice(text);
    for (size_t at = 0; at < whole.size; at++) {
        long unit = read_escape(whole, at);
        if (is_high_surrogate(unit) && is_low_surrogate(read_escape(whole, at + ESCAPE_BYTES)))
            at += ESCAPE_BYTES;
        else if (unit == 0 || is_high_surrogate(unit) || is_low_surrogate(unit))
            memcpy(text->data + at, "\\uFFFD", ESCAPE_BYTES);
        at += whole.data[at] == '\\';
    }
}

static json_t *load(struct slice text, json_error_t *fault)
{
    return json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, fault);
}

json_t *json_parse(struct slice text, struct error *error)
{
    if (slice_starts_with(text, SLICE("\xEF\xBB\xBF")))
        text = slice_of(text.data + 3, text.size - 3);
    if (text.size == 0) {
        error_format(error, 0, "it is empty, and not JSON");
        return NULL;
    }
    json_error_t fault;
    json_t *value = load(text, &fault);
    if (value)
        return value;
    struct buffer mended = {0};
    put_bytes(&mended, text);
    replace_unreadable_escapes(&mended);
    value = load(buffer_slice(&mended), &fault);
    buffer_free(&mended);
    if (!value)
        error_format(error, 0, "it is not JSON: %s, at byte %d", fault.text, fault.position);
    return value;
}

struct slice json_text_of(const json_t *object, const char *name)
{
    return json_slice(json_object_get(object, name));
}

const char *json_kind_of(const json_t *value)
{
    static const char *const kinds[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "a boolean",
        [JSON_FALSE] = "a boolean",  [JSON_NULL] = "null",
    };
    return kinds[json_typeof(value)];
}
