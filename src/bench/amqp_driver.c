#include "bench/amqp_driver.h"

#include "base/memory.h"
#include "bench/amqp_client.h"
#include "message/properties.h"
#include "message/table.h"

/* Bits of the methods' flag octets. */
enum {
    DECLARE_DURABLE = 1 << 1,
    CONSUME_NO_ACK = 1 << 1,
    ACK_MULTIPLE = 1 << 0,
};

struct amqp_client {
    struct bench_client base;
    size_t frame_max_bytes; /* 0 without a handshake */

    /* The delivery being read, or else the last one. */
    uint8_t awaited_frame; /* a header or a body frame; 0 between deliveries */
    uint64_t delivery_tag;
    uint64_t body_bytes;
    uint64_t body_read_bytes;
    uint8_t stamp[STAMP_BYTES];
};

static struct amqp_client *amqp_client_of(struct bench_client *client)
{
    return (struct amqp_client *)client;
}

static bool log_in(struct bench_client *client, struct error *error)
{
    struct amqp_login login = {.url = &client->options->url, .product = "stoatmq bench"};
    bool ok = amqp_client_log_in(&client->wire, &login, error);
    amqp_client_of(client)->frame_max_bytes = login.frame_max_bytes;
    return ok;
}

static bool log_out(struct bench_client *client, uint64_t *late_deliveries, struct error *error)
{
    return amqp_client_log_out(&client->wire, late_deliveries, error);
}

struct name {
    char text[BENCH_NAME_MAX_BYTES + 32];
};

static struct name queue_name(const struct bench_options *options, size_t queue)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "bench-%s-%zu", options->name, queue);
    return name;
}

static void put_queue(struct buffer *out, const struct bench_options *options, size_t queue)
{
    struct name name = queue_name(options, queue);
    put_short_string(out, slice_of_text(name.text));
}

/* The default exchange, unless the run fans out. */
static void put_exchange(struct buffer *out, const struct bench_options *options)
{
    struct name name = {""};
    if (options->fanout)
        snprintf(name.text, sizeof name.text, "bench-%s", options->name);
    put_short_string(out, slice_of_text(name.text));
}

/* For the methods whose first argument is the reserved ticket. */
static size_t begin_with_ticket(struct buffer *out, enum amqp_method method)
{
    size_t start = amqp_method_begin(out, AMQP_CLIENT_CHANNEL, method);
    put_be16(out, 0);
    return start;
}

static uint8_t declare_flags(const struct bench_options *options)
{
    bool durable = options->persistent || options->queue_type || options->mode == BENCH_FILL;
    return durable ? DECLARE_DURABLE : 0;
}

static bool declare_queue(struct bench_client *client, size_t queue, struct error *error)
{
    const struct bench_options *options = client->options;
    struct buffer arguments = {0};
    if (options->queue_type)
        table_put_string(&arguments, "x-queue-type", slice_of_text(options->queue_type));

    struct buffer *out = &client->wire.output;
    size_t start = begin_with_ticket(out, AMQP_QUEUE_DECLARE);
    put_queue(out, options, queue);
    put_u8(out, declare_flags(options));
    put_long_string(out, buffer_slice(&arguments));
    buffer_free(&arguments);

    struct reader reply;
    if (!amqp_client_call(&client->wire, start, AMQP_QUEUE_DECLARE_OK, &reply, error))
        return false;
    read_short_string(&reply);
    uint32_t messages = read_be32(&reply);
    uint32_t consumers = read_be32(&reply);
    if (messages > 0 || consumers > 0)
        return error_set(error, "it is in use (messages: %u, consumers: %u)", messages, consumers);
    return true;
}

static bool declare_fanout(struct bench_client *client, struct error *error)
{
    const struct bench_options *options = client->options;
    struct buffer *out = &client->wire.output;
    size_t start = begin_with_ticket(out, AMQP_EXCHANGE_DECLARE);
    put_exchange(out, options);
    put_short_string(out, SLICE("fanout"));
    put_u8(out, declare_flags(options));
    put_long_string(out, SLICE(""));
    bool ok = amqp_client_call(&client->wire, start, AMQP_EXCHANGE_DECLARE_OK, NULL, error);

    for (size_t queue = 0; ok && queue < options->queues; queue++) {
        start = begin_with_ticket(out, AMQP_QUEUE_BIND);
        put_queue(out, options, queue);
        put_exchange(out, options);
        put_short_string(out, SLICE(""));
        put_u8(out, 0);
        put_long_string(out, SLICE(""));
        ok = amqp_client_call(&client->wire, start, AMQP_QUEUE_BIND_OK, NULL, error);
    }
    return ok || error_wrap(error, "cannot set up the fanout exchange");
}

static bool declare_queues(struct bench_client *client, size_t *made, struct error *error)
{
    for (*made = 0; *made < client->options->queues; ++*made) {
        if (!declare_queue(client, *made, error)) {
            struct name name = queue_name(client->options, *made);
            return error_wrap(error, "cannot declare queue %s", name.text);
        }
    }
    return !client->options->fanout || declare_fanout(client, error);
}

static bool delete_queues(struct bench_client *client, size_t count, struct error *error)
{
    struct buffer *out = &client->wire.output;
    for (size_t queue = 0; queue < count; queue++) {
        size_t start = begin_with_ticket(out, AMQP_QUEUE_DELETE);
        put_queue(out, client->options, queue);
        put_u8(out, 0);
        if (!amqp_client_call(&client->wire, start, AMQP_QUEUE_DELETE_OK, NULL, error))
            return false;
    }
    if (!client->options->fanout)
        return true;

    size_t start = begin_with_ticket(out, AMQP_EXCHANGE_DELETE);
    put_exchange(out, client->options);
    put_u8(out, 0);
    return amqp_client_call(&client->wire, start, AMQP_EXCHANGE_DELETE_OK, NULL, error);
}

static bool start_publishing(struct bench_client *client, struct error *error)
{
    if (!client->options->confirms)
        return true;
    struct buffer *out = &client->wire.output;
    size_t start = amqp_method_begin(out, AMQP_CLIENT_CHANNEL, AMQP_CONFIRM_SELECT);
    put_u8(out, 0);
    return amqp_client_call(&client->wire, start, AMQP_CONFIRM_SELECT_OK, NULL, error);
}

static bool start_consuming(struct bench_client *client, size_t queue, struct error *error)
{
    const struct bench_options *options = client->options;
    struct buffer *out = &client->wire.output;
    if (options->prefetch) {
        size_t start = amqp_method_begin(out, AMQP_CLIENT_CHANNEL, AMQP_BASIC_QOS);
        put_be32(out, 0);
        put_be16(out, (uint16_t)options->prefetch);
        put_u8(out, 0);
        if (!amqp_client_call(&client->wire, start, AMQP_BASIC_QOS_OK, NULL, error))
            return false;
    }

    size_t start = begin_with_ticket(out, AMQP_BASIC_CONSUME);
    put_queue(out, options, queue);
    /* Our own tag: it is in every delivery, and brokers make up tags of different lengths. */
    put_short_string(out, SLICE("c"));
    put_u8(out, options->prefetch ? 0 : CONSUME_NO_ACK);
    put_long_string(out, SLICE(""));
    return amqp_client_call(&client->wire, start, AMQP_BASIC_CONSUME_OK, NULL, error);
}

static size_t encode(const struct bench_client *client, size_t publisher, struct slice body,
                     struct buffer *out)
{
    const struct bench_options *options = client->options;
    size_t start = begin_with_ticket(out, AMQP_BASIC_PUBLISH);
    put_exchange(out, options);
    if (options->fanout)
        put_short_string(out, SLICE(""));
    else
        put_queue(out, options, publisher % options->queues);
    put_u8(out, 0);
    amqp_method_end(out, start);

    uint8_t properties[] = {0, 0, DELIVERY_MODE_PERSISTENT};
    if (options->persistent)
        set_be16(properties, property_flag(PROPERTY_DELIVERY_MODE));
    amqp_put_content_header(out, AMQP_CLIENT_CHANNEL, body.size,
                            slice_of(properties, options->persistent ? 3 : 2));

    size_t body_start = out->size + AMQP_FRAME_PREFIX_BYTES;
    size_t agreed_bytes = ((const struct amqp_client *)client)->frame_max_bytes;
    size_t part_bytes =
        (agreed_bytes ? agreed_bytes : AMQP_CLIENT_FRAME_MAX_BYTES) - AMQP_FRAME_OVERHEAD_BYTES;
    for (struct reader rest = reader_of(body); rest.left > 0;) {
        amqp_put_frame(out, AMQP_FRAME_BODY, AMQP_CLIENT_CHANNEL,
                       read_bytes(&rest, MIN(rest.left, part_bytes)));
    }
    return body_start;
}

static bool take_method(struct amqp_client *client, struct reader arguments,
                        struct bench_event *event, struct error *error)
{
    uint32_t method = read_be32(&arguments);
    if (method == AMQP_BASIC_DELIVER) {
        read_short_string(&arguments);
        client->delivery_tag = read_be64(&arguments);
        client->awaited_frame = AMQP_FRAME_HEADER;
    } else if (method == AMQP_BASIC_PUBLISH && client->base.options->mode == BENCH_RELAY) {
        client->awaited_frame = AMQP_FRAME_HEADER;
    } else if (method == AMQP_BASIC_ACK) {
        uint64_t tag = read_be64(&arguments); /* from 1 */
        bool multiple = read_u8(&arguments) & ACK_MULTIPLE;
        event->kind = BENCH_EVENT_CONFIRM;
        event->confirmed = (struct range){multiple ? 0 : tag - 1, tag};
    } else {
        amqp_client_explain(method, arguments, error);
        return false;
    }
    return !arguments.failed || error_set(error, "the broker sent a method that is cut short");
}

static void take_content(struct amqp_client *client, struct reader payload,
                         struct bench_event *event)
{
    if (client->awaited_frame == AMQP_FRAME_HEADER) {
        read_be32(&payload); /* class and weight */
        client->body_bytes = read_be64(&payload);
        client->body_read_bytes = 0;
        client->awaited_frame = AMQP_FRAME_BODY;
    } else {
        size_t before = client->body_read_bytes;
        client->body_read_bytes += payload.left;
        if (before == 0 && payload.left >= STAMP_BYTES) /* of constant size, so not a call */
            read_into(&payload, client->stamp, STAMP_BYTES);
        else if (before < STAMP_BYTES)
            read_into(&payload, client->stamp + before, MIN(payload.left, STAMP_BYTES - before));
    }

    if (client->body_read_bytes >= client->body_bytes) {
        client->awaited_frame = 0;
        event->kind = BENCH_EVENT_DELIVERY;
        event->size_bytes = client->body_read_bytes;
        event->tag = client->delivery_tag;
        event->stamp = stamp_read(client->stamp);
    }
}

static bool next_event(struct bench_client *base, struct bench_event *event, struct error *error)
{
    struct amqp_client *client = amqp_client_of(base);
    event->kind = BENCH_EVENT_NONE;
    while (event->kind == BENCH_EVENT_NONE) {
        struct amqp_frame frame;
        enum amqp_frame_status status =
            amqp_frame_read(&base->wire.unread, AMQP_CLIENT_FRAME_MAX_BYTES, &frame);
        if (status != AMQP_FRAME_COMPLETE)
            return status == AMQP_FRAME_INCOMPLETE ||
                   error_set(error, "the broker sent a malformed frame");

        if (client->awaited_frame && frame.type == client->awaited_frame) {
            take_content(client, reader_of(frame.payload), event);
        } else if (frame.type == AMQP_FRAME_METHOD && (!client->awaited_frame || !frame.channel)) {
            if (!take_method(client, reader_of(frame.payload), event, error))
                return false;
        } else if (frame.type != AMQP_FRAME_HEARTBEAT) {
            return error_set(error, "the broker sent a frame of type %u out of turn", frame.type);
        }
    }
    return true;
}

static void put_ack(struct buffer *out, uint64_t tag, uint8_t flags)
{
    size_t start = amqp_method_begin(out, AMQP_CLIENT_CHANNEL, AMQP_BASIC_ACK);
    put_be64(out, tag);
    put_u8(out, flags);
    amqp_method_end(out, start);
}

static void acknowledge(struct bench_client *client)
{
    put_ack(&client->wire.output, amqp_client_of(client)->delivery_tag,
            client->options->ack_every > 1 ? ACK_MULTIPLE : 0);
}

static void acknowledge_one(struct bench_client *client, uint64_t tag)
{
    put_ack(&client->wire.output, tag, 0);
}

const struct bench_driver bench_amqp_driver = {
    .client_bytes = sizeof(struct amqp_client),
    .log_in = log_in,
    .log_out = log_out,
    .declare_queues = declare_queues,
    .delete_queues = delete_queues,
    .start_publishing = start_publishing,
    .start_consuming = start_consuming,
    .encode = encode,
    .next_event = next_event,
    .acknowledge = acknowledge,
    .acknowledge_one = acknowledge_one,
};
