/* Bytes that someone else owns. They may hold NULs and need not be text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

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

/* Most slices are names of a few bytes, for which a call to libc costs more than the work. Two
 * words that overlap cover any size from one word to two. */
#define DEFINE_ENDS(name, word)                                                      \
    static inline bool name##_equal(const uint8_t *a, const uint8_t *b, size_t size) \
    {                                                                                \
        size_t last = size - (word);                                                 \
        return memcmp(a, b, word) == 0 && memcmp(a + last, b + last, word) == 0;     \
    }                                                                                \
    static inline void name##_copy(uint8_t *to, const uint8_t *from, size_t size)    \
    {                                                                                \
        memcpy(to, from, word);                                                      \
        memcpy(to + size - (word), from + size - (word), word);                      \
    }

DEFINE_ENDS(ends_4, 4)
DEFINE_ENDS(ends_8, 8)
DEFINE_ENDS(ends_16, 16)

#undef DEFINE_ENDS

__attribute__((always_inline)) static inline bool slice_equals(struct slice a, struct slice b)
{
    if (a.size != b.size || a.size == 0)
        return a.size == b.size;
    if (a.size < 4 || a.size > 32)
        return memcmp(a.data, b.data, a.size) == 0;
    if (a.size >= 16)
        return ends_16_equal(a.data, b.data, a.size);
    return a.size >= 8 ? ends_8_equal(a.data, b.data, a.size)
                       : ends_4_equal(a.data, b.data, a.size);
}

static inline void slice_copy(uint8_t *to, struct slice from)
{
    if (from.size >= 16) {
        if (from.size <= 32)
            ends_16_copy(to, from.data, from.size);
        else
            memcpy(to, from.data, from.size);
    } else if (from.size >= 4) {
        if (from.size >= 8)
            ends_8_copy(to, from.data, from.size);
        else
            ends_4_copy(to, from.data, from.size);
    } else if (from.size > 0) {
        to[0] = from.data[0];
        to[from.size / 2] = from.data[from.size / 2];
        to[from.size - 1] = from.data[from.size - 1];
    }
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix)
{
    return slice.size >= prefix.size && slice_equals(slice_of(slice.data, prefix.size), prefix);
}

/* Whether `text` is `word`, in any case of its ASCII letters. Most often it is in the same case. */
static inline bool slice_spells(struct slice text, const char *word)
{
    return text.size == strlen(word) &&
           (slice_equals(text, slice_of(word, text.size)) ||
            strncasecmp((const char *)text.data, word, text.size) == 0);
}

/* A loop, which the compiler unrolls for a literal. */
static inline bool slice_has_byte(struct slice slice, uint8_t byte)
{
    for (size_t i = 0; i < slice.size; i++) {
        if (slice.data[i] == byte)
            return true;
    }
    return false;
}

/* Drops any of the bytes in `blanks` from both ends. */
static inline struct slice slice_trim(struct slice text, struct slice blanks)
{
    while (text.size > 0 && slice_has_byte(blanks, text.data[0]))
        text = slice_of(text.data + 1, text.size - 1);
    while (text.size > 0 && slice_has_byte(blanks, text.data[text.size - 1]))
        text.size--;
    return text;
}

/* Copies `slice` to `*cursor`, moves the cursor past it, and returns the copy. For structs that
 * keep their strings in the same allocation. */
static inline struct slice slice_copy_to(uint8_t **cursor, struct slice slice)
{
    struct slice copy = {*cursor, slice.size};
    slice_copy(*cursor, slice);
    *cursor += slice.size;
    return copy;
}

/* Orders bytewise, a prefix first. */
int slice_compare(struct slice a, struct slice b);

/* The length of the well-formed UTF-8 character that starts `slice`, or 0 if there is none. */
size_t slice_utf8_character_size(struct slice slice);
bool slice_is_utf8(struct slice slice);
