/* Whole numbers as text: digits only, with no sign and no spaces. */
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

static inline void put_decimal(struct buffer *out, uint64_t value)
{
    size_t size = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        size++;
    for (uint8_t *digits = buffer_extend(out, size); size > 0; value /= 10)
        digits[--size] = (uint8_t)('0' + value % 10);
}
