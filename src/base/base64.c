#include "base/base64.h"

bool base64_decode(struct slice text, struct buffer *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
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
