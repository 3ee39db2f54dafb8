/* A growing run of bytes, and the writers that mirror reader.h. All zeros is an empty buffer. */
#pragma once

#include <assert.h>
#include <endian.h>

#include "base/slice.h"

enum {
    VARINT_MAX_BYTES = 10
};

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

/* Releases the memory and leaves the buffer empty and usable. */
void buffer_free(struct buffer *buffer);
__attribute__((noinline)) void buffer_grow(struct buffer *buffer, size_t room);
void buffer_drop_front(struct buffer *buffer, size_t size);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return slice_of(buffer->data, buffer->size);
}

/* Makes room for `room` more bytes and returns where they would go. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t room)
{
    if (buffer->capacity - buffer->size <= room)
        buffer_grow(buffer, room);
    return buffer->data + buffer->size;
}

/* After writing into what buffer_reserve gave: keeps all that lies before `end`. */
static inline void buffer_end_at(struct buffer *buffer, const uint8_t *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

/* Adds `size` bytes for the caller to fill. */
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
    uint8_t *start = buffer_reserve(buffer, size);
    buffer->size += size;
    return start;
}

static inline void put_bytes(struct buffer *buffer, struct slice bytes)
{
    if (bytes.size > 0)
        slice_copy(buffer_extend(buffer, bytes.size), bytes);
}

/* set_* overwrites bytes in place; put_* appends. write_* moves a cursor through what buffer_extend
 * gave, which spares a hot path the check for room at each field. */
#define DEFINE_PUT(name, type, from_host)                            \
    static inline void set_##name(uint8_t *at, type value)           \
    {                                                                \
        value = from_host(value);                                    \
        memcpy(at, &value, sizeof value);                            \
    }                                                                \
    static inline void write_##name(uint8_t **cursor, type value)    \
    {                                                                \
        set_##name(*cursor, value);                                  \
        *cursor += sizeof value;                                     \
    }                                                                \
    static inline void put_##name(struct buffer *buffer, type value) \
    {                                                                \
        set_##name(buffer_extend(buffer, sizeof value), value);      \
    }

DEFINE_PUT(u8, uint8_t, (uint8_t))
DEFINE_PUT(be16, uint16_t, htobe16)
DEFINE_PUT(be32, uint32_t, htobe32)
DEFINE_PUT(be64, uint64_t, htobe64)
DEFINE_PUT(le32, uint32_t, htole32)
DEFINE_PUT(le64, uint64_t, htole64)

#undef DEFINE_PUT

static inline void put_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *at = buffer_reserve(buffer, VARINT_MAX_BYTES);
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    buffer_end_at(buffer, at);
}

static inline void put_short_string(struct buffer *buffer, struct slice text)
{
    assert(text.size <= UINT8_MAX);
    put_u8(buffer, (uint8_t)text.size);
    put_bytes(buffer, text);
}

static inline void put_long_string(struct buffer *buffer, struct slice text)
{
    put_be32(buffer, (uint32_t)text.size);
    put_bytes(buffer, text);
}

static inline void put_var_string(struct buffer *buffer, struct slice text)
{
    put_varint(buffer, text.size);
    put_bytes(buffer, text);
}
