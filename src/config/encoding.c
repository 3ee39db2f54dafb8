#include "config/encoding.h"

#include "base/memory.h"
#include "base/reader.h"

enum {
    BYTE_ORDER_MARK = 0xFEFF
};

void config_put_utf8(struct buffer *text, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    unsigned followers = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    put_u8(text, (uint8_t)(leads[followers] | code >> (6 * followers)));
    while (followers-- > 0)
        put_u8(text, (uint8_t)(0x80 | (code >> (6 * followers) & 0x3F)));
}

bool config_join_surrogates(uint32_t *code, uint32_t low)
{
    if (*code >= 0xDC00 || (low & 0xFC00) != 0xDC00)
        return false;
    *code = 0x10000 + ((*code & 0x3FF) << 10) + (low & 0x3FF);
    return true;
}

static uint32_t read_unit(struct reader *reader, bool is_big_endian)
{
    uint16_t unit = read_be16(reader);
    return is_big_endian ? unit : __builtin_bswap16(unit);
}

static bool decode_utf16(struct slice bytes, bool is_big_endian, struct buffer *text)
{
    struct reader reader = reader_of(bytes);
    while (reader.left > 0) {
        uint32_t code = read_unit(&reader, is_big_endian);
        if ((code & 0xF800) == 0xD800 &&
            !config_join_surrogates(&code, read_unit(&reader, is_big_endian)))
            return false;
        if (code != BYTE_ORDER_MARK || text->size > 0)
            config_put_utf8(text, code);
    }
    return !reader.failed;
}

static bool decode_utf8(struct slice bytes, struct buffer *text)
{
    struct reader reader = reader_of(bytes);
    if (slice_starts_with(bytes, SLICE("\xEF\xBB\xBF")))
        read_bytes(&reader, 3);
    while (reader.left > 0) {
        size_t size = slice_utf8_character_size(slice_of(reader.next, reader.left));
        if (size == 0)
            return false;
        put_bytes(text, read_bytes(&reader, size));
    }
    return true;
}

static void replace_lone_returns(struct buffer *text)
{
    for (size_t i = 0; i < text->size; i++) {
        if (text->data[i] == '\r' && (i + 1 == text->size || text->data[i + 1] != '\n'))
            text->data[i] = '\n';
    }
}

bool config_decode(const char *path, struct slice bytes, struct buffer *text,
                   struct buffer *problems)
{
    /* Without a mark, UTF-16 shows by the zero half of its first character, which is ASCII. */
    bool has_two = bytes.size >= 2;
    bool is_big_endian = slice_starts_with(bytes, SLICE("\xFE\xFF")) || (has_two && !bytes.data[0]);
    bool is_utf16 =
        is_big_endian || slice_starts_with(bytes, SLICE("\xFF\xFE")) || (has_two && !bytes.data[1]);
    bool is_decoded =
        is_utf16 ? decode_utf16(bytes, is_big_endian, text) : decode_utf8(bytes, text);
    replace_lone_returns(text);
    if (is_decoded)
        return true;

    struct config_place place = {path, config_line_of(buffer_slice(text), text->size)};
    config_problem_add(problems, place, "not valid %s; save the file as UTF-8 text",
                       is_utf16 ? "UTF-16" : "UTF-8");
    return false;
}

bool config_decode_or_latin1(const char *path, struct slice bytes, struct buffer *text,
                             struct buffer *problems)
{
    if (slice_is_utf8(bytes) || slice_has_byte(bytes, 0) ||
        slice_starts_with(bytes, SLICE("\xEF\xBB\xBF")))
        return config_decode(path, bytes, text, problems);
    for (size_t i = 0; i < bytes.size; i++)
        config_put_utf8(text, bytes.data[i]);
    replace_lone_returns(text);
    return true;
}

size_t config_line_of(struct slice text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < MIN(offset, text.size); i++)
        line += text.data[i] == '\n';
    return line;
}
