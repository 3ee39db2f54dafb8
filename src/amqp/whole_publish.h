/* Most messages arrive as three frames in a row: basic.publish, the header and all of the body.
 * Reading those at once spares two thirds of the dispatching. Anything else, every fault included,
 * is left to be read frame by frame. */
#pragma once

#include "amqp/frame.h"
#include "base/memory.h"

enum {
    AMQP_PUBLISH_MANDATORY = 1,
    AMQP_PUBLISH_IMMEDIATE = 2,
};

struct whole_publish {
    uint16_t channel;
    bool is_mandatory;
    struct slice exchange;
    struct slice routing_key;
    struct slice properties;
    struct slice body;
};

static inline bool whole_publish_read_method(struct slice payload, struct whole_publish *whole)
{
    struct reader fields = reader_of(payload);
    if (read_be32(&fields) != AMQP_BASIC_PUBLISH)
        return false;
    read_be16(&fields); /* reserved */
    whole->exchange = read_short_string(&fields);
    whole->routing_key = read_short_string(&fields);
    uint8_t flags = read_u8(&fields);
    whole->is_mandatory = flags & AMQP_PUBLISH_MANDATORY;
    return reader_is_done(&fields) && !(flags & AMQP_PUBLISH_IMMEDIATE);
}

/* Moves `input` past the frames, or returns false. */
HOT_PATH static inline bool whole_publish_read(struct reader *input, size_t payload_max_bytes,
                                               struct whole_publish *whole)
{
    struct reader rest = *input;
    struct amqp_frame method;
    struct amqp_frame header;
    struct amqp_frame body;
    if (amqp_frame_read(&rest, payload_max_bytes, &method) != AMQP_FRAME_COMPLETE ||
        method.type != AMQP_FRAME_METHOD || !whole_publish_read_method(method.payload, whole) ||
        amqp_frame_read(&rest, payload_max_bytes, &header) != AMQP_FRAME_COMPLETE ||
        header.type != AMQP_FRAME_HEADER || header.channel != method.channel ||
        amqp_frame_read(&rest, payload_max_bytes, &body) != AMQP_FRAME_COMPLETE ||
        body.type != AMQP_FRAME_BODY || body.channel != method.channel || body.payload.size == 0)
        return false;

    struct reader fields = reader_of(header.payload);
    if (read_be32(&fields) != AMQP_CLASS_BASIC << 16 || read_be64(&fields) != body.payload.size)
        return false;
    whole->channel = method.channel;
    whole->properties = read_rest(&fields);
    whole->body = body.payload;
    *input = rest;
    return true;
}
