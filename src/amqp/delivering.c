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

static inline void write_short_string(uint8_t **cursor, struct slice text)
{
    write_u8(cursor, (uint8_t)text.size);
    slice_copy_to(cursor, text);
}

/* The fields that both methods have, from the delivery tag to the routing key. */
struct envelope {
    uint64_t tag;
    bool is_redelivery;
    struct slice exchange;
    struct slice key;
};

static inline struct envelope next_envelope(struct channel *channel, const struct message *message,
                                            bool is_redelivery)
{
    assert(message->exchange_size <= UINT8_MAX);
    return (struct envelope){++channel->last_delivery_tag, is_redelivery, message_exchange(message),
                             cut_short(message_routing_key(message))};
}

static inline size_t envelope_size(const struct envelope *envelope)
{
    return 8 + 1 + 1 + envelope->exchange.size + 1 + envelope->key.size;
}

static inline void write_envelope(uint8_t **cursor, const struct envelope *envelope)
{
    write_be64(cursor, envelope->tag);
    write_u8(cursor, envelope->is_redelivery);
    write_short_string(cursor, envelope->exchange);
    write_short_string(cursor, envelope->key);
}

HOT_PATH bool put_small_delivery(struct channel *channel, struct slice consumer_tag,
                                 const struct message *message, bool is_redelivery)
{
    struct connection *connection = channel->connection;
    struct slice properties = message_properties(message);
    struct slice body = message_body(message);
    if (body.size == 0 || body.size >= OUTPUT_SPLICE_MIN_BYTES ||
        body.size > connection->frame_max_bytes - AMQP_FRAME_OVERHEAD_BYTES ||
        message->routing_key_size > UINT8_MAX)
        return false;

    uint16_t number = channel->number;
    struct envelope envelope = next_envelope(channel, message, is_redelivery);
    size_t method_size = 4 + 1 + consumer_tag.size + envelope_size(&envelope);
    size_t size = AMQP_FRAME_OVERHEAD_BYTES + method_size + amqp_content_header_size(properties) +
                  AMQP_FRAME_OVERHEAD_BYTES + body.size;
    uint8_t *frames = buffer_extend(connection_output(connection), size);
    uint8_t *method = amqp_write_frame(&frames, AMQP_FRAME_METHOD, number, method_size);
    write_be32(&method, AMQP_BASIC_DELIVER);
    write_short_string(&method, consumer_tag);
    write_envelope(&method, &envelope);
    amqp_write_content_header(&frames, number, body.size, properties);
    slice_copy(amqp_write_frame(&frames, AMQP_FRAME_BODY, number, body.size), body);
    return true;
}

void put_content(struct channel *channel, struct message *message, struct slice properties)
{
    struct connection *connection = channel->connection;
    struct output *output = &connection->transport->output;
    amqp_put_content_header(&output->bytes, channel->number, message->body_size, properties);
    size_t part_max_bytes = connection->frame_max_bytes - AMQP_FRAME_OVERHEAD_BYTES;
    for (struct reader body = reader_of(message_body(message)); body.left > 0;) {
        struct slice part = read_bytes(&body, MIN(body.left, part_max_bytes));
        amqp_put_frame_prefix(&output->bytes, AMQP_FRAME_BODY, channel->number, part.size);
        output_put_body(output, part, message);
        put_u8(&output->bytes, AMQP_FRAME_END);
    }
}

static void put_method(struct channel *channel, const struct slice *consumer_tag,
                       const struct delivery *delivery)
{
    struct envelope envelope =
        next_envelope(channel, delivery->entry.message, delivery->is_redelivery);
    size_t size = 4 + (consumer_tag ? 1 + consumer_tag->size : 4) + envelope_size(&envelope);
    uint8_t *cursor = amqp_add_frame(connection_output(channel->connection), AMQP_FRAME_METHOD,
                                     channel->number, size);
    write_be32(&cursor, consumer_tag ? AMQP_BASIC_DELIVER : AMQP_BASIC_GET_OK);
    if (consumer_tag)
        write_short_string(&cursor, *consumer_tag);
    write_envelope(&cursor, &envelope);
    if (!consumer_tag)
        write_be32(&cursor, (uint32_t)MIN(queue_ready_count(delivery->lane->queue), UINT32_MAX));
}

static void put_delivered_content(struct channel *channel, const struct delivery *delivery)
{
    struct message *message = delivery->entry.message;
    bool is_from_stream = delivery->lane->queue->cursor != NULL;
    bool has_long_key = message->routing_key_size > UINT8_MAX;
    if (!is_from_stream && !has_long_key && delivery_is_plain(delivery)) {
        put_content(channel, message, message_properties(message));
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
    put_content(channel, message, buffer_slice(&properties));
    buffer_free(&properties);
    buffer_free(&headers);
}

void put_delivery(struct channel *channel, const struct slice *consumer_tag,
                  const struct delivery *delivery)
{
    bool is_plain = consumer_tag && !delivery->lane->queue->cursor && delivery_is_plain(delivery);
    if (is_plain && put_small_delivery(channel, *consumer_tag, delivery->entry.message,
                                       delivery->is_redelivery))
        return;
    put_method(channel, consumer_tag, delivery);
    put_delivered_content(channel, delivery);
}
