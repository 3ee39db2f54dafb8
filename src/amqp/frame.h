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
    frame->type = read_u8(&reader);
    frame->channel = read_be16(&reader);
    frame->payload = slice_of(NULL, read_be32(&reader));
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

static inline void amqp_put_frame_prefix(struct buffer *out, enum amqp_frame_type type,
                                         uint16_t channel, size_t payload_size)
{
    uint8_t *prefix = buffer_extend(out, AMQP_FRAME_PREFIX_BYTES);
    set_u8(prefix, (uint8_t)type);
    set_be16(prefix + 1, channel);
    set_be32(prefix + 3, (uint32_t)payload_size);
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
    amqp_put_frame_prefix(out, AMQP_FRAME_HEADER, channel, FIXED_BYTES + properties.size);
    uint8_t *fixed = buffer_extend(out, FIXED_BYTES);
    set_be32(fixed, AMQP_CLASS_BASIC << 16);
    set_be64(fixed + 4, body_size);
    put_bytes(out, properties);
    put_u8(out, AMQP_FRAME_END);
}

static inline void amqp_put_frame(struct buffer *out, enum amqp_frame_type type, uint16_t channel,
                                  struct slice payload)
{
    amqp_put_frame_prefix(out, type, channel, payload.size);
    put_bytes(out, payload);
    put_u8(out, AMQP_FRAME_END);
}

/* AMQP's counts have 32 bits, and a queue's may not fit. */
static inline void put_count(struct buffer *out, uint64_t count)
{
    put_be32(out, count < UINT32_MAX ? (uint32_t)count : UINT32_MAX);
}
