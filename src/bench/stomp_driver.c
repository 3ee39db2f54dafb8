#include "bench/stomp_driver.h"

#include "base/decimal.h"
#include "bench/stomp_link.h"

#define NUMBERED_SEND "SEND\nreceipt:"
#define SUBSCRIBED "subscribed"

enum {
    RECEIPT_DIGITS = 15 /* enough for STAMP_SEQUENCE_MAX */
};

struct stomp_client {
    struct bench_client base;
    struct stomp_link link;
    bool transient_by_default; /* the broker's messages */
    size_t head_bytes;         /* of the last delivery; 0 while each must be parsed */
    struct buffer ack;         /* of the last delivery */
};

static struct stomp_client *client_of(struct bench_client *client)
{
    return (struct stomp_client *)client;
}

static void init(struct bench_client *client)
{
    stomp_link_init(&client_of(client)->link, &client->wire);
}

static void release(struct bench_client *client)
{
    stomp_link_free(&client_of(client)->link);
    buffer_free(&client_of(client)->ack);
}

static bool log_in(struct bench_client *base, struct error *error)
{
    struct stomp_client *client = client_of(base);
    struct stomp_frame connected;
    if (!stomp_link_log_in(&client->link, &base->options->url, &connected, error))
        return false;
    /* These two need no persistent:false, and RabbitMQ would take it for the kind of queue to
     * declare, and refuse the SEND. */
    struct slice server = stomp_link_value(&connected, "server");
    client->transient_by_default = slice_starts_with(server, SLICE("RabbitMQ")) ||
                                   slice_starts_with(server, SLICE("ActiveMQ"));
    return true;
}

static bool log_out(struct bench_client *client, uint64_t *late_deliveries, struct error *error)
{
    return stomp_link_log_out(&client_of(client)->link, late_deliveries, error);
}

/* Whichever frame first names a queue makes it, so each carries the queue's type. */
static void put_destination(const struct stomp_client *client, size_t queue, struct buffer *out)
{
    const struct bench_options *options = client->base.options;
    enum stomp_version version = client->link.parser.version;
    char name[BENCH_NAME_MAX_BYTES + 48];
    if (options->fanout)
        snprintf(name, sizeof name, "/topic/bench-%s", options->name);
    else
        snprintf(name, sizeof name, "/queue/bench-%s-%zu", options->name, queue);
    stomp_put_header(out, version, SLICE("destination"), slice_of_text(name));
    if (options->queue_type)
        stomp_put_header(out, version, SLICE("x-queue-type"), slice_of_text(options->queue_type));
}

/* Waits for the receipt, or a topic's first messages could miss the subscriber. A backlog's
 * messages may come before it, so a drain asks for none. */
static bool start_consuming(struct bench_client *base, size_t queue, struct error *error)
{
    struct stomp_client *client = client_of(base);
    const struct bench_options *options = base->options;
    struct buffer *out = &base->wire.output;
    put_bytes(out, SLICE("SUBSCRIBE\nid:c\n"));
    put_destination(client, queue, out);
    stomp_link_put(&client->link, "ack", options->prefetch ? "client" : "auto");
    if (options->prefetch) {
        stomp_put_number_header(out, SLICE("prefetch-count"), options->prefetch);
        stomp_put_number_header(out, SLICE("activemq.prefetchSize"), options->prefetch);
    }
    if (options->mode != BENCH_DRAIN)
        stomp_link_put(&client->link, "receipt", SUBSCRIBED);
    stomp_put_body(out, SLICE(""));
    if (options->mode == BENCH_DRAIN)
        return true;

    struct stomp_frame frame;
    if (!stomp_link_await(&client->link, &frame, error))
        return false;
    if (stomp_link_is(&frame, "MESSAGE"))
        return error_set(error, "its queue is in use: a message came before any was sent");
    return stomp_link_is(&frame, "RECEIPT") || stomp_link_refuse(&frame, error);
}

static size_t encode(const struct bench_client *base, size_t publisher, struct slice body,
                     struct buffer *out)
{
    const struct stomp_client *client = (const struct stomp_client *)base;
    const struct bench_options *options = base->options;
    if (options->confirms)
        buffer_printf(out, NUMBERED_SEND "%0*d\n", RECEIPT_DIGITS, 0);
    else
        put_bytes(out, SLICE("SEND\n"));
    put_destination(client, publisher % options->queues, out);
    if (options->persistent)
        put_bytes(out, SLICE("persistent:true\n"));
    else if (!client->transient_by_default)
        put_bytes(out, SLICE("persistent:false\n"));
    stomp_put_body(out, body);
    return out->size - 1 - body.size;
}

static void number(uint8_t *message, uint64_t sequence)
{
    uint8_t *digits = message + SLICE(NUMBERED_SEND).size;
    for (size_t i = RECEIPT_DIGITS; i > 0; sequence /= 10)
        digits[--i] = (uint8_t)('0' + sequence % 10);
}

static struct slice delivery_line(const struct bench_options *options)
{
    return options->mode == BENCH_RELAY ? SLICE("SEND\n") : SLICE("MESSAGE\n");
}

static void report_delivery(struct slice body, struct bench_event *event)
{
    event->kind = BENCH_EVENT_DELIVERY;
    event->size_bytes = body.size;
    if (body.size >= STAMP_BYTES)
        event->stamp = stamp_read(body.data);
}

/* Takes a delivery without reading its headers, if the blank line and the NUL are where the last
 * one had them. Parsing would cost more than the relay does, and so lower the limit. A frame that
 * only seemed to fit would not have the stamp that is due. */
static bool take_lookalike(struct stomp_client *client, struct bench_event *event)
{
    const struct bench_options *options = client->base.options;
    struct reader input = client->base.wire.unread;
    struct slice head = read_bytes(&input, client->head_bytes);
    struct slice body = read_bytes(&input, options->size_bytes);
    if (read_u8(&input) != '\0' || input.failed ||
        !slice_starts_with(head, delivery_line(options)) ||
        memcmp(head.data + head.size - 2, "\n\n", 2) != 0)
        return false;
    client->base.wire.unread = input;
    report_delivery(body, event);
    return true;
}

static bool take_receipt(const struct stomp_frame *frame, struct bench_event *event,
                         struct error *error)
{
    uint64_t sequence = 0;
    if (!stomp_link_is(frame, "RECEIPT") ||
        !decimal_parse_clamped(stomp_link_value(frame, "receipt-id"), &sequence))
        return stomp_link_refuse(frame, error);
    event->kind = BENCH_EVENT_CONFIRM;
    event->confirmed = (struct range){sequence, sequence + 1};
    return true;
}

static bool parse_event(struct stomp_client *client, struct bench_event *event, struct error *error)
{
    const struct bench_options *options = client->base.options;
    struct stomp_frame frame;
    enum stomp_parse_result result = stomp_link_next(&client->link, &frame, error);
    if (result != STOMP_PARSED)
        return result == STOMP_INCOMPLETE;
    if (!stomp_link_is(&frame, options->mode == BENCH_RELAY ? "SEND" : "MESSAGE"))
        return take_receipt(&frame, event, error);

    report_delivery(frame.body, event);
    if (options->prefetch) {
        client->ack.size = 0;
        stomp_link_put_ack(&client->link, &frame, &client->ack);
    } else {
        client->head_bytes = (size_t)(frame.body.data - frame.command.data);
    }
    return true;
}

static bool next_event(struct bench_client *base, struct bench_event *event, struct error *error)
{
    struct stomp_client *client = client_of(base);
    struct reader *input = &base->wire.unread;
    event->kind = BENCH_EVENT_NONE;
    if (!client->link.parser.is_in_body) {
        if (input->left > 0 && *input->next == '\n') /* some brokers end each frame so */
            read_u8(input);
        if (take_lookalike(client, event))
            return true;
    }
    return parse_event(client, event, error);
}

static void acknowledge(struct bench_client *client)
{
    put_bytes(&client->wire.output, buffer_slice(&client_of(client)->ack));
}

const struct bench_driver bench_stomp_driver = {
    .client_bytes = sizeof(struct stomp_client),
    .init = init,
    .release = release,
    .log_in = log_in,
    .log_out = log_out,
    .start_consuming = start_consuming,
    .encode = encode,
    .number = number,
    .next_event = next_event,
    .acknowledge = acknowledge,
};
