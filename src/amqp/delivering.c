#include "amqp/delivering.h"

#include "message/properties.h"
#include "message/table.h"

/* STOMP's names can be longer than AMQP's. They are UTF-8, and stay so. */
static struct slice cut_short(struct slice name)
{
    size_t size = MIN(name.size, UINT8_MAX);
    while (size > 0 && size < name.size && (name.data[size] & 0xC0) == 0x80)
        size--;
    return slice_of(name.data, size);
}

void put_delivery_fields(struct buffer *out, struct channel *channel,
                         const struct delivery *delivery)
{
    put_be64(out, ++channel->last_delivery_tag);
    put_u8(out, delivery->is_redelivery);
    put_short_string(out, message_exchange(delivery->entry.message));
    put_short_string(out, cut_short(message_routing_key(delivery->entry.message)));
}

void put_delivery_content(struct channel *channel, const struct delivery *delivery)
{
    struct message *message = delivery->entry.message;
    bool is_from_stream = delivery->lane->queue->cursor != NULL;
    bool has_long_key = message->routing_key_size > UINT8_MAX;
    if (!is_from_stream && !has_long_key && delivery_is_plain(delivery)) {
        connection_put_content(channel->connection, channel->number, message,
                               message_properties(message));
        return;
    }

    struct buffer headers = {0};
    struct buffer properties = {0};
    delivery_put_headers(delivery, &headers);
    if (is_from_stream)
        table_put_integer(&headers, "x-stream-offset", (int64_t)delivery->entry.number);
    if (has_long_key)
        table_put_string(&headers, "x-routing-key", message_routing_key(message));
    properties_put_with_headers(&properties, message_properties(message), buffer_slice(&headers));
    connection_put_content(channel->connection, channel->number, message,
                           buffer_slice(&properties));
    buffer_free(&properties);
    buffer_free(&headers);
}
