/* Bytes that someone else owns. They may hold NULs and need not be text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct slice {
    const uint8_t *data;
    size_t size;
};

#define SLICE(literal) ((struct slice){(const uint8_t *)"" literal, sizeof(literal) - 1})
/* For static tables. */
#define SLICE_INIT(literal)                              \
    {                                                    \
        (const uint8_t *)"" literal, sizeof(literal) - 1 \
    }
/* The two arguments of a "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).size, ((slice).size ? (const char *)(slice).data : "")

static inline struct slice slice_of(const void *data, size_t size)
{
    return (struct slice){data, size};
}

static inline struct slice slice_of_text(const char *text)
{
    return slice_of(text, strlen(text));
}

static inline bool slice_equals(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix)
{
    return slice.size >= prefix.size && slice_equals(slice_of(slice.data, prefix.size), prefix);
}

/* Copies `slice` to `*cursor`, moves the cursor past it, and returns the copy. For structs that
 * keep their strings in the same allocation. */
static inline struct slice slice_copy_to(uint8_t **cursor, struct slice slice)
{
    struct slice copy = {*cursor, slice.size};
    if (slice.size > 0)
        memcpy(*cursor, slice.data, slice.size);
    *cursor += slice.size;
    return copy;
}

/* Orders bytewise, a prefix first. */
int slice_compare(struct slice a, struct slice b);

/* The length of the well-formed UTF-8 character that starts `slice`, or 0 if there is none. */
size_t slice_utf8_character_size(struct slice slice);
bool slice_is_utf8(struct slice slice);
