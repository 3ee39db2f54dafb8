/* What is waiting to be sent on a connection: a buffer, with large bodies spliced in by reference.
 * All zeros is empty. */
#pragma once

#include <sys/uio.h>

#include "base/buffer.h"
#include "base/deque.h"
#include "base/memory.h"
#include "message/message.h"

enum {
    OUTPUT_SPLICE_MIN_BYTES = 16 * KIB,
    /* With this much unsent, a connection's consumers get nothing more. */
    DELIVERY_BACKLOG_MAX_BYTES = 512 * KIB,
};

struct splice {
    size_t at; /* it goes before this byte of the buffer */
    struct slice bytes;
    struct message *owner;
};

DEFINE_DEQUE(splices, struct splice);

struct output {
    struct buffer bytes; /* append to it freely */
    size_t start;        /* what lies before this is sent */
    struct splices splices;
    size_t spliced_bytes;
    uint64_t sent_bytes; /* ever */
};

/* Drops what is unsent, and leaves it usable. */
void output_free(struct output *output);

static inline size_t output_size(const struct output *output)
{
    return output->bytes.size - output->start + output->spliced_bytes;
}

/* How much will have been sent, once all that it holds now is. */
static inline uint64_t output_end(const struct output *output)
{
    return output->sent_bytes + output_size(output);
}

/* Appends `bytes`, which lie in `owner`, without copying them. */
void output_splice(struct output *output, struct slice bytes, struct message *owner);

/* Appends a part of a message's body, by reference unless copying is cheaper. */
static inline void output_put_body(struct output *output, struct slice part,
                                   struct message *message)
{
    if (message->body_size < OUTPUT_SPLICE_MIN_BYTES)
        put_bytes(&output->bytes, part);
    else
        output_splice(output, part, message);
}

/* Describes the front of it, and returns how many vectors that took. */
size_t output_peek(const struct output *output, struct iovec *vectors, size_t capacity);
void output_consume(struct output *output, size_t size);
/* Consumes `size` bytes of `from` and appends them to `to`. What was spliced in stays so. */
void output_move(struct output *to, struct output *from, size_t size);
/* Whether its first `size` bytes are UTF-8. A character that the edge of a splice cuts is not. */
bool output_is_utf8(const struct output *output, size_t size);
