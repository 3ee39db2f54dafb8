/* A message: one reference-counted allocation, shared by every queue that it enters.
 * References belong to one thread at a time. */
#pragma once

#include <stdlib.h>

#include "base/buffer.h"
#include "base/spares.h"

enum {
    RETURN_COUNT_MAX = 0xFFFFFF /* what `return_count` can hold */
};

struct message {
    uint32_t references;
    uint32_t holders;    /* references that count against the broker's memory budget */
    uint64_t serial;     /* its place in the order of arrival, across the broker */
    uint64_t arrival_ms; /* since the Unix epoch; 0 until it has arrived */
    uint64_t due_ms;     /* likewise, while it is delayed; otherwise 0 */
    uint32_t body_size;
    uint32_t properties_size;
    uint16_t exchange_size;
    uint16_t routing_key_size;
    uint32_t return_count : 24; /* how often it was requeued before it was last stored */
    bool persistent : 1;
    bool has_died : 1;       /* it was dead-lettered, so its x-death header is our own */
    bool has_new_key : 1;    /* from being dead-lettered, so CC and BCC no longer route it */
    bool can_expire : 1;     /* it has the property `expiration` */
    bool has_directions : 1; /* it has one of the headers of directions.h */
    _Alignas(uint64_t) uint8_t bytes[]; /* exchange, routing key, properties, body */
};

/* `properties` are AMQP's flags and property list. The caller fills the body through
 * message_body_space. Returns NULL if memory doesn't suffice, since bodies can be huge. */
struct message *message_new(struct slice exchange, struct slice routing_key,
                            struct slice properties, size_t body_size);

/* The same, in one of `spares` if that has its size. */
struct message *message_new_from(struct spares *spares, struct slice exchange,
                                 struct slice routing_key, struct slice properties,
                                 size_t body_size);

/* Like message_new, but it takes over `body` and its memory if it succeeds, which for a large one
 * is much faster than touching new pages. */
struct message *message_new_around(struct slice exchange, struct slice routing_key,
                                   struct slice properties, struct buffer *body);

/* A copy with another address and other properties. It has not arrived anywhere yet. */
struct message *message_readdressed(const struct message *message, struct slice exchange,
                                    struct slice routing_key, struct slice properties);
/* The same, with the address that it has. */
struct message *message_with_properties(const struct message *message, struct slice properties);

static inline struct message *message_ref(struct message *message)
{
    message->references++;
    return message;
}

/* Accepts NULL. */
void message_unref(struct message *message);

/* The same, but its memory goes to `spares`. */
static inline void message_unref_to(struct spares *spares, struct message *message)
{
    if (message && --message->references == 0)
        spares_give(spares, message);
}

static inline struct slice message_exchange(const struct message *message)
{
    return slice_of(message->bytes, message->exchange_size);
}

static inline struct slice message_routing_key(const struct message *message)
{
    return slice_of(message->bytes + message->exchange_size, message->routing_key_size);
}

static inline struct slice message_properties(const struct message *message)
{
    return slice_of(message->bytes + message->exchange_size + message->routing_key_size,
                    message->properties_size);
}

static inline size_t message_body_offset(const struct message *message)
{
    return (size_t)message->exchange_size + message->routing_key_size + message->properties_size;
}

static inline struct slice message_body(const struct message *message)
{
    return slice_of(message->bytes + message_body_offset(message), message->body_size);
}

static inline uint8_t *message_body_space(struct message *message)
{
    return message->bytes + message_body_offset(message);
}

static inline size_t message_memory_bytes(const struct message *message)
{
    return sizeof *message + message_body_offset(message) + message->body_size;
}
