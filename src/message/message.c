#include "message/message.h"

#include <assert.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "message/directions.h"
#include "message/properties.h"

#define HUGE_PAGE_BYTES (2 * MIB)

static_assert(offsetof(struct message, bytes) == sizeof(struct message),
              "its padding would overlap its bytes");

static size_t head_size(struct slice exchange, struct slice routing_key, struct slice properties)
{
    return offsetof(struct message, bytes) + exchange.size + routing_key.size + properties.size;
}

static inline struct message *put_head(struct message *message, struct slice exchange,
                                       struct slice routing_key, struct slice properties,
                                       size_t body_size)
{
    assert(exchange.size <= UINT16_MAX && routing_key.size <= UINT16_MAX);
    assert(properties.size <= UINT32_MAX && body_size <= UINT32_MAX);
    *message = (struct message){
        .references = 1,
        .body_size = (uint32_t)body_size,
        .properties_size = (uint32_t)properties.size,
        .exchange_size = (uint16_t)exchange.size,
        .routing_key_size = (uint16_t)routing_key.size,
        .can_expire = properties_have(properties, PROPERTY_EXPIRATION),
        .has_directions =
            properties_have(properties, PROPERTY_HEADERS) && directions_are_among(properties),
    };
    uint8_t *cursor = message->bytes;
    slice_copy_to(&cursor, exchange);
    slice_copy_to(&cursor, routing_key);
    slice_copy_to(&cursor, properties);
    return message;
}

/* A large body lies in fresh pages, and taking them one by one costs more than receiving it. The
 * first MiB keeps small pages, so that a peer can't claim much more memory than it has sent. */
__attribute__((noinline)) static void prefer_huge_pages(void *memory, size_t size)
{
    size_t skipped = MIB + -((uintptr_t)memory + MIB) % HUGE_PAGE_BYTES;
    size_t whole_bytes = (size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    madvise((uint8_t *)memory + skipped, whole_bytes, MADV_HUGEPAGE);
}

static inline struct message *begin(void *memory, struct slice exchange, struct slice routing_key,
                                    struct slice properties, size_t body_size)
{
    if (!memory)
        return NULL;
    if (body_size >= 2 * HUGE_PAGE_BYTES)
        prefer_huge_pages(memory, body_size);
    return put_head(memory, exchange, routing_key, properties, body_size);
}

struct message *message_new(struct slice exchange, struct slice routing_key,
                            struct slice properties, size_t body_size)
{
    struct message *message = malloc(head_size(exchange, routing_key, properties) + body_size);
    return begin(message, exchange, routing_key, properties, body_size);
}

HOT_PATH struct message *message_new_from(struct spares *spares, struct slice exchange,
                                          struct slice routing_key, struct slice properties,
                                          size_t body_size)
{
    struct message *message =
        spares_take(spares, head_size(exchange, routing_key, properties) + body_size);
    return begin(message, exchange, routing_key, properties, body_size);
}

struct message *message_new_around(struct slice exchange, struct slice routing_key,
                                   struct slice properties, struct buffer *body)
{
    size_t offset = head_size(exchange, routing_key, properties);
    size_t body_size = body->size;
    uint8_t *memory = realloc(body->data, offset + body_size);
    if (!memory)
        return NULL;
    *body = (struct buffer){0};
    memmove(memory + offset, memory, body_size);
    return put_head((struct message *)memory, exchange, routing_key, properties, body_size);
}

struct message *message_readdressed(const struct message *message, struct slice exchange,
                                    struct slice routing_key, struct slice properties)
{
    struct message *copy =
        memory_check(message_new(exchange, routing_key, properties, message->body_size));
    slice_copy(message_body_space(copy), message_body(message));
    copy->persistent = message->persistent;
    copy->has_died = message->has_died;
    copy->has_new_key = message->has_new_key;
    return copy;
}

struct message *message_with_properties(const struct message *message, struct slice properties)
{
    return message_readdressed(message, message_exchange(message), message_routing_key(message),
                               properties);
}

void message_unref(struct message *message)
{
    if (message && --message->references == 0)
        free(message);
}
