#include "amqp/consuming.h"

#include "amqp/acknowledging.h"
#include "amqp/delivering.h"
#include "base/random.h"
#include "broker/access.h"
#include "broker/arguments.h"

#define GENERATED_TAG_PREFIX "amq.ctag-"

enum {
    GENERATED_TAG_RANDOM_BYTES = 22,
    CONSUME_NO_ACK = 2,
    CONSUME_EXCLUSIVE = 4,
    CONSUME_NO_WAIT = 8,
};

/* It outlives its cancellation for as long as it has unacknowledged deliveries. */
struct subscription {
    struct consumer consumer; /* first, for the roster */
    struct channel *channel;
    bool needs_ack;
    uint16_t prefetch;

    size_t unacked_count;
    struct list channel_link;
    struct slice tag;
    struct slice arguments;
    uint8_t bytes[];
};

static struct subscription *subscription_of(struct consumer *consumer)
{
    return CONTAINER_OF(consumer, struct subscription, consumer);
}

static bool has_room(struct consumer *consumer)
{
    struct subscription *subscription = subscription_of(consumer);
    struct channel *channel = subscription->channel;
    struct transport *transport = channel->connection->transport;
    if (output_size(&transport->output) >= DELIVERY_BACKLOG_MAX_BYTES) {
        transport->wants_sent_calls = true;
        consumer->hindrance = HINDRANCE_NOT_READING;
        return starved_add(&channel->connection->starved_consumers, consumer);
    }
    if (!subscription->needs_ack)
        return true;
    consumer->hindrance = HINDRANCE_PREFETCH; /* if it has any */
    if (subscription->prefetch > 0 && subscription->unacked_count >= subscription->prefetch)
        return false;
    bool is_channel_full = acknowledging_count(channel) >= UNACKED_MAX ||
                           (channel->shared_prefetch > 0 &&
                            channel->consumer_unacked_count >= channel->shared_prefetch);
    return !is_channel_full || starved_add(&channel->starved_consumers, consumer);
}

static void deliver(struct consumer *consumer, struct delivery *delivery)
{
    struct subscription *subscription = subscription_of(consumer);
    struct channel *channel = subscription->channel;
    struct connection *connection = channel->connection;
    put_delivery(channel, &subscription->tag, delivery);
    connection->deliveries_end = output_end(&connection->transport->output);

    if (subscription->needs_ack) {
        subscription->unacked_count++;
        channel->consumer_unacked_count++;
        acknowledging_await(channel, consumer, delivery);
    } else {
        delivery_settle_no_ack(delivery);
    }
}

static bool pass(struct consumer *consumer, struct message *message)
{
    struct subscription *subscription = subscription_of(consumer);
    struct connection *connection = subscription->channel->connection;
    const struct output *output = &connection->transport->output;
    if (output_size(output) >= DELIVERY_BACKLOG_MAX_BYTES ||
        !put_small_delivery(subscription->channel, subscription->tag, message, false))
        return false;
    connection->deliveries_end = output_end(output);
    return true;
}

static void describe(const struct consumer *consumer, struct consumer_facts *facts)
{
    const struct subscription *subscription = CONTAINER_OF(consumer, struct subscription, consumer);
    uint64_t timeout_ms = consumer->timeout_ms > 0 ? consumer->timeout_ms
                                                   : queue_consumer_timeout_ms(consumer->queue);
    *facts = (struct consumer_facts){
        .channel = &subscription->channel->entry,
        .tag = subscription->tag,
        .arguments = subscription->arguments,
        .needs_ack = subscription->needs_ack,
        .prefetch = subscription->prefetch,
        .unacked_count = subscription->unacked_count,
        .timeout_ms = timeout_ms == UNLIMITED ? 0 : timeout_ms,
    };
}

static void free_if_done(struct subscription *subscription)
{
    if (!subscription->consumer.queue && subscription->unacked_count == 0)
        free(subscription);
}

void consuming_note_answer(struct consumer *consumer)
{
    struct subscription *subscription = subscription_of(consumer);
    subscription->channel->consumer_unacked_count--;
    subscription->unacked_count--;
    consumer_wake(consumer);
    free_if_done(subscription);
}

static void forget(struct subscription *subscription)
{
    struct channel *channel = subscription->channel;
    map_remove(&channel->consumers, subscription->tag);
    list_remove(&subscription->channel_link);
    channel->connection->consumer_count--;
    roster_count_consumer(&channel->entry, -1);
    if (channel->reply_consumer == &subscription->consumer)
        channel->reply_consumer = NULL;
    free_if_done(subscription);
}

static void put_tag_method(struct channel *channel, enum amqp_method method, struct slice tag)
{
    struct buffer *out = connection_output(channel->connection);
    size_t start = amqp_method_begin(out, channel->number, method);
    put_short_string(out, tag);
    if (method == AMQP_BASIC_CANCEL)
        put_u8(out, 1); /* no-wait */
    amqp_method_end(out, start);
}

static void on_cancelled(struct consumer *consumer)
{
    struct subscription *subscription = subscription_of(consumer);
    const struct connection *connection = subscription->channel->connection;
    if (connection->wants_cancel_notices && connection->state == CONNECTION_OPEN)
        put_tag_method(subscription->channel, AMQP_BASIC_CANCEL, subscription->tag);
    forget(subscription);
}

static void stop(struct subscription *subscription)
{
    consumer_stop(&subscription->consumer);
    forget(subscription);
}

void consuming_end(struct channel *channel)
{
    while (!list_is_empty(&channel->subscriptions))
        stop(LIST_POP(&channel->subscriptions, struct subscription, channel_link));
}

void consuming_review(struct channel *channel)
{
    const struct connection *connection = channel->connection;
    list_for_each(link, &channel->subscriptions) {
        struct subscription *subscription = CONTAINER_OF(link, struct subscription, channel_link);
        struct error error;
        if (access_to_consume(&connection->client, subscription->consumer.queue, &error))
            continue;
        if (!connection->wants_cancel_notices) {
            channel_fail(channel, &error, AMQP_NO_METHOD);
            return;
        }
        put_tag_method(channel, AMQP_BASIC_CANCEL, subscription->tag);
        stop(subscription);
    }
}

static int64_t integer_of(struct slice arguments, struct slice name)
{
    struct field field;
    return table_find(arguments, name, &field) ? field_integer(field) : 0;
}

static struct subscription *subscription_new(struct channel *channel, struct slice tag,
                                             uint8_t flags, struct slice arguments)
{
    static const struct consumer_calls acking = {has_room, deliver, on_cancelled, describe, NULL};
    static const struct consumer_calls silent = {has_room, deliver, on_cancelled, describe, pass};
    struct buffer kept = {0};
    roster_put_table(&kept, arguments);
    struct subscription *subscription = memory_alloc(sizeof *subscription + tag.size + kept.size);
    *subscription = (struct subscription){
        .consumer = {.calls = flags & CONSUME_NO_ACK ? &silent : &acking,
                     .is_exclusive = flags & CONSUME_EXCLUSIVE,
                     .priority = integer_of(arguments, SLICE("x-priority")),
                     .timeout_ms = (uint64_t)integer_of(arguments, SLICE("x-consumer-timeout"))},
        .channel = channel,
        .needs_ack = !(flags & CONSUME_NO_ACK),
        .prefetch = channel->consumer_prefetch,
    };
    uint8_t *cursor = subscription->bytes;
    subscription->tag = slice_copy_to(&cursor, tag);
    subscription->arguments = slice_copy_to(&cursor, buffer_slice(&kept));
    buffer_free(&kept);
    return subscription;
}

static bool start(struct call *call, struct queue *queue, struct slice tag, uint8_t flags,
                  struct slice arguments, const struct consume_options *options)
{
    struct channel *channel = call->channel;
    struct subscription *subscription = subscription_new(channel, tag, flags, arguments);
    if (!consumer_start(&subscription->consumer, queue, options, call->error)) {
        free(subscription);
        return false;
    }
    list_append(&channel->subscriptions, &subscription->channel_link);
    map_put(&channel->consumers, subscription->tag, subscription);
    call->connection->consumer_count++;
    roster_count_consumer(&channel->entry, 1);
    if (is_reply_queue_name(queue->name))
        channel->reply_consumer = &subscription->consumer;
    if (!(flags & CONSUME_NO_WAIT))
        put_tag_method(channel, AMQP_BASIC_CONSUME_OK, tag);
    return true;
}

static bool read_options(const struct call *call, const struct queue *queue, uint8_t flags,
                         struct slice arguments, struct consume_options *options)
{
    struct subject subject = {ARGUMENTS_OF_CONSUMER, queue->name, queue->vhost};
    if (!arguments_check(&subject, arguments, call->error))
        return false;
    struct field offset;
    bool has_offset = table_find(arguments, SLICE("x-stream-offset"), &offset);
    if (!queue->stream)
        return !has_offset || error_set_code(call->error, AMQP_PRECONDITION_FAILED,
                                             "invalid arg 'x-stream-offset' for " RESOURCE_FORMAT
                                             ": it is not a stream",
                                             QUEUE_ARGS(queue));
    if (has_offset)
        stream_start_read(offset, queue->broker->clock->wall_ms, &options->start);
    if (flags & CONSUME_NO_ACK)
        return check_not_stream(call, queue, "automatic acknowledgement");
    return call->channel->consumer_prefetch > 0 || call->channel->shared_prefetch > 0 ||
           error_set_code(call->error, AMQP_PRECONDITION_FAILED,
                          "consumer prefetch count is not set for stream " RESOURCE_FORMAT,
                          QUEUE_ARGS(queue));
}

/* Direct reply-to is a hidden queue that goes with its consumer. */
static struct queue *find_source(const struct call *call, struct slice name, uint8_t flags,
                                 struct slice arguments)
{
    struct client *client = &call->connection->client;
    struct field field;
    const char *fault = NULL;
    if (is_reply_queue_name(name))
        fault = "only the caller gets direct replies";
    else if (!slice_equals(name, SLICE(REPLY_QUEUE_NAME)))
        return channel_find_queue(call, name);
    else if (call->channel->reply_consumer)
        fault = "reply consumer already set";
    else if (!(flags & CONSUME_NO_ACK))
        fault = "reply consumer cannot acknowledge";
    else if (table_find(arguments, SLICE("x-stream-offset"), &field))
        fault = "reply consumer cannot have x-stream-offset";
    if (fault) {
        error_format(call->error, AMQP_PRECONDITION_FAILED, "%s", fault);
        return NULL;
    }
    struct subject subject = {ARGUMENTS_OF_CONSUMER, name, client->vhost};
    return arguments_check(&subject, arguments, call->error)
               ? client_open_reply_queue(client, call->error)
               : NULL;
}

bool on_basic_consume(struct call *call)
{
    call_skip_ticket(call);
    struct slice queue_name = call_read_text(call);
    struct slice tag = call_read_text(call);
    uint8_t flags = read_u8(&call->fields);
    struct slice arguments = call_read_table(call);
    if (!call_is_sound(call))
        return false;
    if (map_get(&call->channel->consumers, tag))
        return error_set_code(call->error, AMQP_NOT_ALLOWED, "attempt to reuse consumer tag '%.*s'",
                              SLICE_ARGS(tag));
    if (call->connection->consumer_count >= CONSUMERS_MAX)
        return error_set_code(call->error, AMQP_NOT_ALLOWED,
                              "reached maximum (%d) of consumers per connection", CONSUMERS_MAX);
    struct queue *queue = find_source(call, queue_name, flags, arguments);
    struct consume_options options = {0};
    if (!queue || !read_options(call, queue, flags, arguments, &options))
        return false;

    char generated[sizeof GENERATED_TAG_PREFIX + GENERATED_TAG_RANDOM_BYTES] = GENERATED_TAG_PREFIX;
    if (tag.size == 0) {
        random_fill_name(generated + strlen(GENERATED_TAG_PREFIX), GENERATED_TAG_RANDOM_BYTES);
        tag = slice_of_text(generated);
    }
    return start(call, queue, tag, flags, arguments, &options);
}

bool on_basic_cancel(struct call *call)
{
    struct slice tag = call_read_text(call);
    bool no_wait = read_u8(&call->fields) & 1;
    if (!call_is_sound(call))
        return false;
    struct subscription *subscription = map_get(&call->channel->consumers, tag);
    if (subscription)
        stop(subscription);
    if (!no_wait)
        put_tag_method(call->channel, AMQP_BASIC_CANCEL_OK, tag);
    return true;
}

bool on_basic_qos(struct call *call)
{
    struct channel *channel = call->channel;
    uint32_t prefetch_size = read_be32(&call->fields);
    uint16_t prefetch = read_be16(&call->fields);
    bool is_shared = read_u8(&call->fields) & 1;
    if (!call_is_sound(call))
        return false;
    if (prefetch_size != 0)
        return error_set_code(call->error, AMQP_NOT_IMPLEMENTED, "prefetch_size!=0 (%u)",
                              prefetch_size);

    *(is_shared ? &channel->shared_prefetch : &channel->consumer_prefetch) = prefetch;
    starved_wake(&channel->starved_consumers);
    if (!is_shared && call->connection->qos_changes_consumers) {
        map_for_each(struct subscription, subscription, &channel->consumers) {
            subscription->prefetch = prefetch;
            consumer_wake(&subscription->consumer);
        }
    }
    amqp_put_method(connection_output(call->connection), channel->number, AMQP_BASIC_QOS_OK);
    return true;
}
