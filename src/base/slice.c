#include "base/slice.h"

#include "base/memory.h"

int slice_compare(struct slice a, struct slice b)
{
    size_t common = MIN(a.size, b.size);
    int order = common > 0 ? memcmp(a.data, b.data, common) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

size_t slice_utf8_character_size(struct slice slice)
{
    static const uint32_t smallest_of_size[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};

    if (slice.size == 0)
        return 0;
    uint8_t lead = slice.data[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xC0 || lead > 0xF4)
        return 0;
    size_t size = 2 + (lead >= 0xE0) + (lead >= 0xF0);
    if (slice.size < size)
        return 0;

    uint32_t code = lead & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((slice.data[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (slice.data[i] & 0x3F);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest_of_size[size] || code > 0x10FFFF || is_surrogate ? 0 : size;
}

bool slice_is_utf8(struct slice slice)
{
    while (slice.size > 0) {
        size_t size = slice_utf8_character_size(slice);
        if (size == 0)
            return false;
        slice = slice_of(slice.data + size, slice.size - size);
    }
    return true;
}
