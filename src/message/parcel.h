/* A message with its address, as `stoatmq migrate` hands it to the management API. A request's body
 * is any number of them, one after the other. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"
#include "base/reader.h"

enum {
    PARCELS_MAX = 1000,            /* in a request */
    PARCEL_HEAD_MAX_BYTES = MIB,   /* all of one but its body */
    PARCELS_USUAL_BYTES = 2 * MIB, /* a request is sent once it has so many */
    PARCELS_MAX_BYTES = 32 * MIB,  /* of a request, except on the local socket */
};

struct parcel {
    uint64_t place; /* in the stream that it is copied from, counted from 1; otherwise 0 */
    struct slice exchange;
    struct slice routing_key;
    struct slice properties;
    struct slice body;
};

/* The caller appends the body. */
static inline void parcel_put_head(struct buffer *out, const struct parcel *parcel)
{
    put_be64(out, parcel->place);
    put_short_string(out, parcel->exchange);
    put_short_string(out, parcel->routing_key);
    put_long_string(out, parcel->properties);
    put_be32(out, (uint32_t)parcel->body.size);
}

static inline struct parcel parcel_read(struct reader *reader)
{
    struct parcel parcel = {.place = read_be64(reader)};
    parcel.exchange = read_short_string(reader);
    parcel.routing_key = read_short_string(reader);
    parcel.properties = read_long_string(reader);
    parcel.body = read_long_string(reader);
    return parcel;
}
