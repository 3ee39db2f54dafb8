/* Whole numbers as text: with no spaces, and no sign unless that is asked for. */
#pragma once

#include "base/buffer.h"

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

/* Two digits to a division. */
static inline void put_decimal(struct buffer *out, uint64_t value)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    size_t size = 1;
    for (uint64_t power = 10; size < 20 && value >= power; power *= 10)
        size++;
    uint8_t *digits = buffer_extend(out, size);
    for (; size >= 2; size -= 2, value /= 100)
        memcpy(digits + size - 2, pairs + 2 * (value % 100), 2);
    if (size == 1)
        digits[0] = (uint8_t)('0' + value);
}
