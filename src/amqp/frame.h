/* AMQP's framing, for both ends of a connection. */
#pragma once

#include "amqp/protocol.h"
#include "base/buffer.h"
#include "base/reader.h"

enum {
    AMQP_FRAME_PREFIX_BYTES = 7, /* type, channel, size */
    AMQP_FRAME_OVERHEAD_BYTES = AMQP_FRAME_PREFIX_BYTES + 1,
    AMQP_FRAME_END = 0xCE,
};

struct amqp_frame {
    uint8_t type;
    uint16_t channel;
    struct slice payload;
};

enum amqp_frame_status {
    AMQP_FRAME_COMPLETE,
    AMQP_FRAME_INCOMPLETE,
    AMQP_FRAME_TOO_LARGE, /* known from the prefix; `payload.size` is what it announces */
    AMQP_FRAME_BAD_END,
};

/* Parses the frame at the front of `input` in place. Moves `input` only past a complete one. */
static inline enum amqp_frame_status amqp_frame_read(struct reader *input, size_t payload_max_bytes,
                                                     struct amqp_frame *frame)
{
    struct reader reader = *input;
    struct reader prefix = reader_of(read_bytes(&reader, AMQP_FRAME_PREFIX_BYTES));
    if (reader.failed)
        return AMQP_FRAME_INCOMPLETE;
    frame->type = read_u8(&prefix);
    frame->channel = read_be16(&prefix);
    frame->payload = slice_of(NULL, read_be32(&prefix));
    if (frame->payload.size > payload_max_bytes)
        return AMQP_FRAME_TOO_LARGE;
    frame->payload = read_bytes(&reader, frame->payload.size);
    uint8_t end = read_u8(&reader);
    if (reader.failed)
        return AMQP_FRAME_INCOMPLETE;
    if (end != AMQP_FRAME_END)
        return AMQP_FRAME_BAD_END;
    *input = reader;
    return AMQP_FRAME_COMPLETE;
}

static inline void amqp_write_frame_prefix(uint8_t **cursor, enum amqp_frame_type type,
                                           uint16_t channel, size_t payload_size)
{
    write_u8(cursor, (uint8_t)type);
    write_be16(cursor, channel);
    write_be32(cursor, (uint32_t)payload_size);
}

static inline void amqp_put_frame_prefix(struct buffer *out, enum amqp_frame_type type,
                                         uint16_t channel, size_t payload_size)
{
    amqp_write_frame_prefix(&(uint8_t *){buffer_extend(out, AMQP_FRAME_PREFIX_BYTES)}, type,
                            channel, payload_size);
}

/* Appends a whole frame, and returns its payload for the caller to fill. */
static inline uint8_t *amqp_add_frame(struct buffer *out, enum amqp_frame_type type,
                                      uint16_t channel, size_t payload_size)
{
    uint8_t *cursor = buffer_extend(out, AMQP_FRAME_OVERHEAD_BYTES + payload_size);
    amqp_write_frame_prefix(&cursor, type, channel, payload_size);
    cursor[payload_size] = AMQP_FRAME_END;
    return cursor;
}

/* Starts a method frame. Put its arguments, then pass the result to amqp_method_end. */
static inline size_t amqp_method_begin(struct buffer *out, uint16_t channel,
                                       enum amqp_method method)
{
    size_t start = out->size;
    amqp_put_frame_prefix(out, AMQP_FRAME_METHOD, channel, 0);
    put_be32(out, method);
    return start;
}

static inline void amqp_method_end(struct buffer *out, size_t start)
{
    set_be32(out->data + start + 3, (uint32_t)(out->size - start - AMQP_FRAME_PREFIX_BYTES));
    put_u8(out, AMQP_FRAME_END);
}

/* A method without arguments. */
static inline void amqp_put_method(struct buffer *out, uint16_t channel, enum amqp_method method)
{
    amqp_method_end(out, amqp_method_begin(out, channel, method));
}

static inline void amqp_put_content_header(struct buffer *out, uint16_t channel, uint64_t body_size,
                                           struct slice properties)
{
    enum {
        FIXED_BYTES = 12
    }; /* class, weight, body size */
    uint8_t *cursor =
        amqp_add_frame(out, AMQP_FRAME_HEADER, channel, FIXED_BYTES + properties.size);
    write_be32(&cursor, AMQP_CLASS_BASIC << 16);
    write_be64(&cursor, body_size);
    slice_copy(cursor, properties);
}

static inline void amqp_put_frame(struct buffer *out, enum amqp_frame_type type, uint16_t channel,
                                  struct slice payload)
{
    slice_copy(amqp_add_frame(out, type, channel, payload.size), payload);
}

/* AMQP's counts have 32 bits, and a queue's may not fit. */
static inline void put_count(struct buffer *out, uint64_t count)
{
    put_be32(out, count < UINT32_MAX ? (uint32_t)count : UINT32_MAX);
}
