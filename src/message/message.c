#include "message/message.h"

#include <assert.h>

struct message *message_new(struct slice exchange, struct slice routing_key,
                            struct slice properties, size_t body_size)
{
    assert(exchange.size <= UINT16_MAX && routing_key.size <= UINT16_MAX);
    assert(properties.size <= UINT32_MAX && body_size <= UINT32_MAX);

    struct message *message =
        malloc(sizeof *message + exchange.size + routing_key.size + properties.size + body_size);
    if (!message)
        return NULL;
    *message = (struct message){
        .references = 1,
        .body_size = (uint32_t)body_size,
        .properties_size = (uint32_t)properties.size,
        .exchange_size = (uint16_t)exchange.size,
        .routing_key_size = (uint16_t)routing_key.size,
    };
    uint8_t *cursor = message->bytes;
    slice_copy_to(&cursor, exchange);
    slice_copy_to(&cursor, routing_key);
    slice_copy_to(&cursor, properties);
    return message;
}

void message_unref(struct message *message)
{
    if (message && --message->references == 0)
        free(message);
}
