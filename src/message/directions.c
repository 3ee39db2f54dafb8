#include "message/directions.h"

#include "base/decimal.h"
#include "base/memory.h"
#include "message/properties.h"

/* Routing costs by the word, and a permission's pattern by the length of a key. */
enum {
    KEY_MAX_BYTES = 255,
    WORDS_MAX = 1024, /* in all keys together */
};

__attribute__((noinline)) bool directions_are_among(struct slice properties)
{
    struct reader headers = reader_of(properties_get(properties, PROPERTY_HEADERS));
    struct slice name;
    for (struct field field; table_next(&headers, &name, &field);)
        if (slice_equals(name, SLICE("CC")) || slice_equals(name, SLICE("BCC")) ||
            slice_equals(name, SLICE("x-delay")))
            return true;
    return false;
}

static bool check_keys(struct reader keys, const char *header, size_t *word_count,
                       struct error *error)
{
    for (struct slice key; directions_next_key(&keys, &key);) {
        if (key.size > KEY_MAX_BYTES)
            return error_set(error, "a key in %s has %zu bytes, and the limit is %d", header,
                             key.size, KEY_MAX_BYTES);
        ++*word_count;
        for (size_t i = 0; i < key.size; i++)
            *word_count += key.data[i] == '.';
    }
    return *word_count <= WORDS_MAX ||
           error_set(error,
                     "the keys in CC and BCC have %zu words between dots, and the limit is %d",
                     *word_count, WORDS_MAX);
}

bool directions_check(struct slice properties, struct error *error)
{
    static const char *const names[] = {"CC", "BCC"};
    struct field field;
    size_t word_count = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!properties_find_header(properties, slice_of_text(names[i]), &field))
            continue;
        if (field.kind != FIELD_ARRAY)
            return error_set(error, "invalid message: {unacceptable_type_in_header,\"%s\",%s}",
                             names[i], field_type_name(field));
        if (!check_keys(reader_of(field.bytes), names[i], &word_count, error))
            return false;
    }
    return true;
}

struct reader directions_keys(const struct message *message, const char *header)
{
    struct field field;
    bool has_keys =
        message->has_directions && !message->has_new_key &&
        properties_find_header(message_properties(message), slice_of_text(header), &field) &&
        field.kind == FIELD_ARRAY;
    return reader_of(has_keys ? field.bytes : SLICE(""));
}

bool directions_next_key(struct reader *keys, struct slice *key)
{
    for (struct field item; array_next(keys, &item);) {
        *key = item.bytes;
        if (item.kind == FIELD_STRING)
            return true;
    }
    return false;
}

uint64_t directions_delay_ms(const struct message *message)
{
    struct field field;
    uint64_t delay_ms = 0;
    bool is_negative;
    if (!message->has_directions ||
        !properties_find_header(message_properties(message), SLICE("x-delay"), &field))
        return 0;
    if (field.kind == FIELD_INTEGER)
        delay_ms = (uint64_t)MAX(field_integer(field), 0);
    else if (field.kind == FIELD_FLOAT && field_float(field) > 0)
        delay_ms = (uint64_t)MIN(field_float(field), (double)DURATION_MAX_MS);
    else if (field.kind != FIELD_STRING ||
             !decimal_parse_signed(field.bytes, &delay_ms, &is_negative) || is_negative)
        return 0;
    return MIN(delay_ms, (uint64_t)DURATION_MAX_MS);
}
