/* Whole numbers as text: with no spaces, and no sign unless that is asked for. */
#pragma once

#include "base/buffer.h"

enum {
    DECIMAL_MAX_BYTES = 20
};

/* A number too large for 64 bits reads as the largest, which any limit then refuses. */
static inline bool decimal_parse_clamped(struct slice text, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = text.data[i] - (unsigned)'0';
        if (digit > 9)
            return false;
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digit, value))
            *value = UINT64_MAX;
    }
    return text.size > 0;
}

/* The same after any sign. `*is_negative` says whether that was a minus. */
static inline bool decimal_parse_signed(struct slice text, uint64_t *magnitude, bool *is_negative)
{
    *is_negative = slice_starts_with(text, SLICE("-"));
    bool has_sign = *is_negative || slice_starts_with(text, SLICE("+"));
    return decimal_parse_clamped(has_sign ? slice_of(text.data + 1, text.size - 1) : text,
                                 magnitude);
}

static inline size_t decimal_size(uint64_t value)
{
    static const uint64_t powers[DECIMAL_MAX_BYTES] = {
        0,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
        1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
    };
    /* 1233 / 4096 is about the logarithm of 2, so this is right or one short. */
    size_t size = (size_t)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return size + (value >= powers[size]);
}

/* Two digits to a division. */
static inline void write_decimal(uint8_t **cursor, uint64_t value)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    uint8_t *end = *cursor += decimal_size(value);
    for (; value >= 100; value /= 100)
        memcpy(end -= 2, pairs + 2 * (value % 100), 2);
    if (value >= 10)
        memcpy(end - 2, pairs + 2 * value, 2);
    else
        end[-1] = (uint8_t)('0' + value);
}

static inline void put_decimal(struct buffer *out, uint64_t value)
{
    uint8_t *cursor = buffer_reserve(out, DECIMAL_MAX_BYTES);
    write_decimal(&cursor, value);
    buffer_end_at(out, cursor);
}
