/* The bounds-checked reader that all parsing goes through.
 * Reading past the end yields zeros and sets `failed` for good, so a parser reads all of its
 * fields and checks once. */
#pragma once

#include <endian.h>

#include "base/slice.h"

struct reader {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct reader reader_of(struct slice bytes)
{
    return (struct reader){bytes.data, bytes.size, false};
}

static inline void reader_fail(struct reader *reader)
{
    reader->failed = true;
    reader->left = 0;
}

/* Whether everything was read, and no more. */
static inline bool reader_is_done(const struct reader *reader)
{
    return !reader->failed && reader->left == 0;
}

static inline struct slice read_bytes(struct reader *reader, uint64_t size)
{
    struct slice bytes = {reader->next, 0};
    if (size > reader->left) {
        reader_fail(reader);
    } else if (size > 0) {
        bytes.size = size;
        reader->next += size;
        reader->left -= size;
    }
    return bytes;
}

/* Takes `prefix` if it comes next. An empty one never does. */
static inline bool reader_skip(struct reader *reader, struct slice prefix)
{
    return slice_starts_with(slice_of(reader->next, reader->left), prefix) &&
           read_bytes(reader, prefix.size).size > 0;
}

static inline struct slice read_rest(struct reader *reader)
{
    return read_bytes(reader, reader->left);
}

/* Stops in front of the first of `separators`, or at the end. */
static inline struct slice read_until(struct reader *reader, struct slice separators)
{
    size_t size = 0;
    while (size < reader->left && !slice_has_byte(separators, reader->next[size]))
        size++;
    return read_bytes(reader, size);
}

/* Also takes the separator. Without one, it returns the rest and the reader fails. */
static inline struct slice read_past(struct reader *reader, struct slice separators)
{
    struct slice before = read_until(reader, separators);
    read_bytes(reader, 1);
    return before;
}

/* Leaves `destination` alone on failure. */
static inline void read_into(struct reader *reader, void *destination, size_t size)
{
    struct slice bytes = read_bytes(reader, size);
    if (bytes.size > 0)
        memcpy(destination, bytes.data, size);
}

#define DEFINE_READ(name, type, to_host)                  \
    static inline type read_##name(struct reader *reader) \
    {                                                     \
        type value = 0;                                   \
        read_into(reader, &value, sizeof value);          \
        return to_host(value);                            \
    }

DEFINE_READ(u8, uint8_t, (uint8_t))
DEFINE_READ(be16, uint16_t, be16toh)
DEFINE_READ(be32, uint32_t, be32toh)
DEFINE_READ(be64, uint64_t, be64toh)
DEFINE_READ(le32, uint32_t, le32toh)
DEFINE_READ(le64, uint64_t, le64toh)

#undef DEFINE_READ

/* LEB128: seven bits to a byte, low bits first. */
static inline uint64_t read_varint(struct reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_u8(reader);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    reader_fail(reader);
    return 0;
}

/* Bytes behind their length: one byte, four big-endian bytes, or a varint. */
static inline struct slice read_short_string(struct reader *reader)
{
    return read_bytes(reader, read_u8(reader));
}

static inline struct slice read_long_string(struct reader *reader)
{
    return read_bytes(reader, read_be32(reader));
}

static inline struct slice read_var_string(struct reader *reader)
{
    return read_bytes(reader, read_varint(reader));
}
