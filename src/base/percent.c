#include "base/percent.h"

#include <ctype.h>

void percent_encode(struct buffer *out, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (isalnum(text.data[i]) || slice_has_byte(SLICE("-._~"), text.data[i]))
            put_u8(out, text.data[i]);
        else
            buffer_printf(out, "%%%02X", text.data[i]);
    }
}

static int value_of(uint8_t digit)
{
    return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}

void percent_decode(struct buffer *out, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t *next = text.data + i;
        bool is_escape =
            *next == '%' && text.size - i > 2 && isxdigit(next[1]) && isxdigit(next[2]);
        put_u8(out, is_escape ? (uint8_t)(value_of(next[1]) * 16 + value_of(next[2])) : *next);
        i += is_escape ? 2 : 0;
    }
}
