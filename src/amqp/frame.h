/* AMQP's framing, for both ends of a connection. */
#pragma once

#include "amqp/protocol.h"
#include "base/buffer.h"
#include "base/reader.h"

enum {
    AMQP_FRAME_PREFIX_BYTES = 7, /* type, channel, size */
    AMQP_FRAME_OVERHEAD_BYTES = AMQP_FRAME_PREFIX_BYTES + 1,
    AMQP_FRAME_END = 0xCE,
    AMQP_CONTENT_HEADER_FIXED_BYTES = 12, /* class, weight, body size */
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

static inline void amqp_put_frame_prefix(struct buffer *out, enum amqp_frame_type type,
                                         uint16_t channel, size_t payload_size)
{
    uint8_t *cursor = buffer_extend(out, AMQP_FRAME_PREFIX_BYTES);
    write_u8(&cursor, (uint8_t)type);
    write_be16(&cursor, channel);
    write_be32(&cursor, (uint32_t)payload_size);
}

/* Moves `cursor` past a whole frame, and returns its payload for the caller to fill. */
static inline uint8_t *amqp_write_frame(uint8_t **cursor, enum amqp_frame_type type,
                                        uint16_t channel, size_t payload_size)
{
    /* One word: its last byte falls on the payload, or on the end marker. */
    set_be64(*cursor, (uint64_t)type << 56 | (uint64_t)channel << 40 | (uint64_t)payload_size << 8);
    uint8_t *payload = *cursor + AMQP_FRAME_PREFIX_BYTES;
    payload[payload_size] = AMQP_FRAME_END;
    *cursor = payload + payload_size + 1;
    return payload;
}

/* The same at the end of `out`. */
static inline uint8_t *amqp_add_frame(struct buffer *out, enum amqp_frame_type type,
                                      uint16_t channel, size_t payload_size)
{
    return amqp_write_frame(
        &(uint8_t *){buffer_extend(out, AMQP_FRAME_OVERHEAD_BYTES + payload_size)}, type, channel,
        payload_size);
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

static inline size_t amqp_content_header_size(struct slice properties)
{
    return AMQP_FRAME_OVERHEAD_BYTES + AMQP_CONTENT_HEADER_FIXED_BYTES + properties.size;
}

static inline void amqp_write_content_header(uint8_t **cursor, uint16_t channel, uint64_t body_size,
                                             struct slice properties)
{
    uint8_t *payload = amqp_write_frame(cursor, AMQP_FRAME_HEADER, channel,
                                        AMQP_CONTENT_HEADER_FIXED_BYTES + properties.size);
    write_be32(&payload, AMQP_CLASS_BASIC << 16);
    write_be64(&payload, body_size);
    slice_copy(payload, properties);
}

static inline void amqp_put_content_header(struct buffer *out, uint16_t channel, uint64_t body_size,
                                           struct slice properties)
{
    amqp_write_content_header(
        &(uint8_t *){buffer_extend(out, amqp_content_header_size(properties))}, channel, body_size,
        properties);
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
