#include "base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *text, struct slice bytes)
{
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t size = bytes.size - at;
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (i < size ? bytes.data[at + i] : 0);
        uint8_t *group = buffer_extend(text, 4);
        for (size_t i = 0; i < 4; i++)
            group[i] = i <= size ? digits[bits >> (18 - 6 * i) & 0x3F] : '=';
    }
}

bool base64_decode(struct slice text, struct buffer *bytes)
{
    if (text.size % 4 != 0)
        return false;
    for (int left = 2; left > 0 && text.size > 0 && text.data[text.size - 1] == '='; left--)
        text.size--;
    uint32_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - digits);
        if (i % 4 > 0)
            put_u8(bytes, (uint8_t)(bits >> (6 - 2 * (i % 4))));
    }
    return true;
}
