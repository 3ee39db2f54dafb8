#include "amqp/delivering.h"

#include "message/properties.h"
#include "message/table.h"

/* STOMP's names can be longer than AMQP's. They are UTF-8, and stay so. */
static struct slice cut_short(struct slice name)
{
    if (name.size <= UINT8_MAX)
        return name;
    size_t size = UINT8_MAX;
    while (size > 0 && (name.data[size] & 0xC0) == 0x80)
        size--;
    return slice_of(name.data, size);
}

static void write_short_string(uint8_t **cursor, struct slice text)
{
    write_u8(cursor, (uint8_t)text.size);
    slice_copy_to(cursor, text);
}

void put_delivery_method(struct channel *channel, const struct slice *consumer_tag,
                         const struct delivery *delivery)
{
    struct slice exchange = message_exchange(delivery->entry.message);
    struct slice key = cut_short(message_routing_key(delivery->entry.message));
    assert(exchange.size <= UINT8_MAX);
    size_t size =
        4 + (consumer_tag ? 1 + consumer_tag->size : 4) + 8 + 1 + 1 + exchange.size + 1 + key.size;
    uint8_t *cursor = amqp_add_frame(connection_output(channel->connection), AMQP_FRAME_METHOD,
                                     channel->number, size);
    write_be32(&cursor, consumer_tag ? AMQP_BASIC_DELIVER : AMQP_BASIC_GET_OK);
    if (consumer_tag)
        write_short_string(&cursor, *consumer_tag);
    write_be64(&cursor, ++channel->last_delivery_tag);
    write_u8(&cursor, delivery->is_redelivery);
    write_short_string(&cursor, exchange);
    write_short_string(&cursor, key);
    if (!consumer_tag)
        write_be32(&cursor, (uint32_t)MIN(queue_ready_count(delivery->lane->queue), UINT32_MAX));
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
