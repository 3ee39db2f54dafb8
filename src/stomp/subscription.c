#include "stomp/subscription.h"

#include "broker/access.h"

#include "base/decimal.h"
#include "message/properties.h"
#include "message/table.h"
#include "stomp/translation.h"

enum {
    SUBSCRIPTIONS_MAX = 65535,
    /* Together they keep the wait of publishers for a stopped subscriber under a second. */
    STALL_MS = 750,
    STALL_POLL_MS = 100,
};

static struct subscription *subscription_of(struct consumer *consumer)
{
    return CONTAINER_OF(consumer, struct subscription, consumer);
}

static bool is_output_behind(const struct subscription *subscription)
{
    struct stomp_connection *connection = subscription->connection;
    bool awaits_receipt =
        receipts_are_held(&connection->receipts) &&
        !client_has_committed(connection->broker, &connection->client, subscription->starts_after);
    return awaits_receipt ||
           output_size(&connection->transport->output) >= DELIVERY_BACKLOG_MAX_BYTES;
}

static bool has_room(struct consumer *consumer)
{
    struct subscription *subscription = subscription_of(consumer);
    struct stomp_connection *connection = subscription->connection;
    if (is_output_behind(subscription)) {
        connection->transport->wants_sent_calls = true;
        consumer->hindrance = HINDRANCE_NOT_READING;
        return starved_add(&connection->starved_by_output, consumer);
    }
    if (subscription->ack_mode == ACK_AUTO)
        return true;
    consumer->hindrance = HINDRANCE_PREFETCH; /* if it has any */
    if (subscription->prefetch > 0 && subscription->unacked.count >= subscription->prefetch)
        return false;
    return connection->unacked_count < STOMP_UNACKED_MAX ||
           starved_add(&connection->starved_by_unacked, consumer);
}

static bool read_id_part(struct reader *id, uint64_t *value)
{
    if (read_u8(id) != '.')
        return false;
    const uint8_t *dot = id->left > 0 ? memchr(id->next, '.', id->left) : NULL;
    return decimal_parse_clamped(read_bytes(id, dot ? (size_t)(dot - id->next) : id->left), value);
}

bool stomp_parse_message_id(const struct stomp_connection *connection, struct slice id,
                            uint64_t *serial, uint64_t *tag)
{
    struct reader parts = reader_of(id);
    struct slice name = slice_of(connection->name, sizeof connection->name);
    return slice_equals(read_bytes(&parts, name.size), name) && read_id_part(&parts, serial) &&
           read_id_part(&parts, tag) && reader_is_done(&parts) &&
           *serial <= connection->last_subscription_serial && *tag <= connection->last_tag;
}

static void put_destination(struct buffer *out, const struct subscription *subscription,
                            const struct message *message)
{
    struct stomp_connection *connection = subscription->connection;
    struct buffer *text = &connection->service->tags;
    text->size = 0;
    if (subscription->naming == NAMED_BY_ROUTE) {
        destination_put_route(text, message);
    } else {
        put_bytes(text, slice_of(subscription->destination.data, subscription->prefix_size));
        destination_put_name(text, message_routing_key(message), subscription->has_slashes);
    }
    stomp_put_header(out, connection->parser.version, SLICE("destination"), buffer_slice(text));
}

static void put_properties(struct buffer *out, const struct subscription *subscription,
                           const struct delivery *delivery)
{
    struct stomp_connection *connection = subscription->connection;
    struct slice properties = message_properties(delivery->entry.message);
    struct buffer changed = {0};
    if (!delivery_is_plain(delivery)) {
        struct buffer headers = {0};
        delivery_put_headers(delivery, &headers);
        properties_put_with_headers(&changed, properties, buffer_slice(&headers));
        properties = buffer_slice(&changed);
        buffer_free(&headers);
    }
    put_bytes(out, translate_to_headers(&connection->service->memo, connection->parser.version,
                                        properties, subscription->is_from_stream));
    if (changed.data)
        buffer_free(&changed);
}

/* The command, and the headers that every MESSAGE has. */
HOT_PATH static void put_head(struct buffer *out, const struct subscription *subscription,
                              uint64_t tag, bool is_redelivery)
{
    struct slice head = buffer_slice(&subscription->head);
    bool names_ack =
        subscription->ack_mode != ACK_AUTO && subscription->connection->parser.version == STOMP_1_2;
    uint8_t *cursor = buffer_reserve(out, 2 * (head.size + DECIMAL_MAX_BYTES) +
                                              sizeof "\nack:\nredelivered:false\n");
    slice_copy_to(&cursor, head);
    write_decimal(&cursor, tag);
    if (names_ack) {
        size_t offset = subscription->id_prefix_offset;
        slice_copy_to(&cursor, SLICE("\nack:"));
        slice_copy_to(&cursor, slice_of(head.data + offset, head.size - offset));
        write_decimal(&cursor, tag);
    }
    if (is_redelivery)
        slice_copy_to(&cursor, SLICE("\nredelivered:true\n"));
    else
        slice_copy_to(&cursor, SLICE("\nredelivered:false\n"));
    buffer_end_at(out, cursor);
}

static void put_headers(struct buffer *out, struct subscription *subscription,
                        const struct delivery *delivery, uint64_t tag)
{
    put_head(out, subscription, tag, delivery->is_redelivery);
    if (subscription->naming != NAMED_IN_HEAD)
        put_destination(out, subscription, delivery->entry.message);
    if (subscription->is_from_stream) {
        stomp_put_number_header(out, SLICE("sequence"), (uint64_t)delivery->entry.number + 1);
        stomp_put_number_header(out, SLICE("x-stream-offset"), delivery->entry.number);
    }
    if (subscription->events.dropped_count > 0) {
        stomp_put_number_header(out, SLICE("x-dropped"), subscription->events.dropped_count);
        subscription->events.dropped_count = 0;
    }
    put_properties(out, subscription, delivery);
}

HOT_PATH static void put_body(struct output *output, struct message *message)
{
    uint8_t *cursor =
        buffer_reserve(&output->bytes, sizeof "content-length:\n\n" + DECIMAL_MAX_BYTES);
    slice_copy_to(&cursor, SLICE("content-length:"));
    write_decimal(&cursor, message->body_size);
    slice_copy_to(&cursor, SLICE("\n\n"));
    buffer_end_at(&output->bytes, cursor);
    output_put_body(output, message_body(message), message);
    put_u8(&output->bytes, '\0');
}

/* Returns its tag. */
static uint64_t put_message(struct subscription *subscription, const struct delivery *delivery)
{
    struct stomp_connection *connection = subscription->connection;
    uint64_t tag = ++connection->last_tag;
    connection->service->operations[OPERATION_MESSAGE].counts[OPERATION_SUCCEEDED]++;
    put_headers(stomp_output(connection), subscription, delivery, tag);
    put_body(&connection->transport->output, delivery->entry.message);
    transport_end_frame(connection->transport);
    return tag;
}

static void end_delivery(struct stomp_connection *connection, struct delivery *delivery,
                         delivery_outcome *outcome)
{
    connection->has_uncommitted_acks |=
        delivery->lane->kind == LANE_KIND_DURABLE &&
        (outcome != delivery_requeue || delivery->lane->queue->rules);
    outcome(delivery);
}

static void deliver(struct consumer *consumer, struct delivery *delivery)
{
    struct subscription *subscription = subscription_of(consumer);
    struct stomp_connection *connection = subscription->connection;
    if (subscription->filter && !subscription->events.queue &&
        !selector_matches(subscription->filter, message_properties(delivery->entry.message))) {
        delivery_discard(delivery);
        return;
    }
    uint64_t tag = put_message(subscription, delivery);
    if (subscription->ack_mode == ACK_AUTO) {
        end_delivery(connection, delivery, delivery_settle_no_ack);
        return;
    }
    delivery_trim(delivery);
    unacked_add(&subscription->unacked, &(struct unacked_item){tag, consumer, *delivery});
    connection->unacked_count++;
    ack_clock_note_delivery(subscription, tag, delivery);
}

static bool pass(struct consumer *consumer, struct message *message)
{
    struct subscription *subscription = subscription_of(consumer);
    if (subscription->filter || is_output_behind(subscription))
        return false;
    put_message(subscription, &(struct delivery){.entry.message = message});
    return true;
}

void subscription_conclude(struct subscription *subscription, struct delivery *delivery,
                           delivery_outcome *outcome)
{
    struct stomp_connection *connection = subscription->connection;
    starved_wake(&connection->starved_by_unacked);
    ack_clock_note_end(subscription, delivery);
    end_delivery(connection, delivery, outcome);
    connection->unacked_count--;
    connection->acked_count += outcome == delivery_settle;
    consumer_wake(&subscription->consumer);
}

static void on_cancelled(struct consumer *consumer)
{
    struct subscription *subscription = subscription_of(consumer);
    struct error error;
    error_format(&error, STOMP_CANCELLED, "the queue of subscription '%.*s' was deleted",
                 SLICE_ARGS(subscription->id));
    stomp_connection_fail_soon(subscription->connection, &error);
}

static void describe(const struct consumer *consumer, struct consumer_facts *facts)
{
    const struct subscription *subscription = CONTAINER_OF(consumer, struct subscription, consumer);
    bool needs_ack = subscription->ack_mode != ACK_AUTO;
    *facts = (struct consumer_facts){
        .channel = &subscription->connection->channel,
        .tag = subscription->id,
        .destination = subscription->destination,
        .arguments = subscription->arguments,
        .needs_ack = needs_ack,
        .prefetch = needs_ack ? subscription->prefetch : 0,
        .unacked_count = subscription->unacked.count,
        .timeout_ms = needs_ack ? subscription->clock.timeout_ms : 0,
    };
}

/* A socket says that it has room only once it has a lot, so each poll has a write tried too. */
static void on_stall_poll(struct timer *timer)
{
    struct subscription *subscription = CONTAINER_OF(timer, struct subscription, stall_timer);
    struct stomp_connection *connection = subscription->connection;
    uint64_t now_ms = connection->broker->clock->now_ms;
    if (!subscription->events.is_full)
        return;
    if (now_ms >= connection->transport->last_write_ms + STALL_MS) {
        connection->stalled_at_ms = now_ms;
        event_buffer_start_dropping(&subscription->events);
        return;
    }
    transport_touch(connection->transport);
    timer_start(&connection->broker->timers, timer, now_ms + STALL_POLL_MS);
}

static void on_events_full(struct event_buffer *events)
{
    struct subscription *subscription = CONTAINER_OF(events, struct subscription, events);
    struct stomp_connection *connection = subscription->connection;
    struct broker *broker = connection->broker;
    if (connection->stalled_at_ms > connection->transport->last_write_ms)
        event_buffer_start_dropping(events);
    else
        timer_start(&broker->timers, &subscription->stall_timer,
                    broker->clock->now_ms + STALL_POLL_MS);
}

static void encode_head(struct subscription *subscription, const struct subscription_terms *terms)
{
    const struct stomp_destination *destination = terms->destination;
    const struct stomp_connection *connection = subscription->connection;
    enum stomp_version version = connection->parser.version;
    struct buffer *head = &subscription->head;
    put_bytes(head, SLICE("MESSAGE\n"));
    if (terms->has_id)
        stomp_put_header(head, version, SLICE("subscription"), terms->id);
    if (destination->pattern == PATTERN_EXCHANGE || destination->pattern == PATTERN_EXISTING_QUEUE)
        subscription->naming = NAMED_BY_ROUTE;
    else if (destination->has_wildcard)
        subscription->naming = NAMED_BY_KEY;
    else
        stomp_put_header(head, version, SLICE("destination"), destination->text);
    put_bytes(head, SLICE("message-id:"));
    subscription->id_prefix_offset = head->size;
    put_bytes(head, slice_of(connection->name, sizeof connection->name));
    put_u8(head, '.');
    put_decimal(head, subscription->serial);
    put_u8(head, '.');
}

static void put_arguments(struct buffer *table, const struct subscription_terms *terms)
{
    if (terms->priority != 0)
        table_put_integer(table, "x-priority", terms->priority);
    if (terms->options.selector.size > 0)
        table_put_string(table, "selector", terms->options.selector);
    if (terms->options.group.size > 0)
        table_put_string(table, "group", terms->options.group);
}

static struct subscription *subscription_new(struct stomp_connection *connection,
                                             const struct subscription_terms *terms)
{
    static const struct consumer_calls acking = {has_room, deliver, on_cancelled, describe, NULL};
    static const struct consumer_calls silent = {has_room, deliver, on_cancelled, describe, pass};
    struct slice destination = terms->destination->text;
    struct buffer arguments = {0};
    put_arguments(&arguments, terms);
    struct subscription *subscription =
        memory_alloc(sizeof *subscription + terms->id.size + destination.size + arguments.size);
    *subscription = (struct subscription){
        .consumer = {.calls = terms->ack_mode == ACK_AUTO ? &silent : &acking,
                     .priority = terms->priority},
        .connection = connection,
        .serial = ++connection->last_subscription_serial,
        .is_implicit = terms->is_implicit,
        .prefix_size = terms->destination->prefix_size,
        .has_slashes = terms->destination->has_slashes,
        .stall_timer.fire = on_stall_poll,
        .ack_mode = terms->ack_mode,
        .prefetch = terms->prefetch,
    };
    uint8_t *cursor = subscription->bytes;
    subscription->id = slice_copy_to(&cursor, terms->id);
    subscription->destination = slice_copy_to(&cursor, destination);
    subscription->arguments = slice_copy_to(&cursor, buffer_slice(&arguments));
    buffer_free(&arguments);
    encode_head(subscription, terms);
    list_append(&connection->subscriptions, &subscription->link);
    map_put(&connection->subscriptions_by_id, subscription->id, subscription);
    map_put(&connection->subscriptions_by_serial, map_key_of_id(&subscription->serial),
            subscription);
    roster_count_consumer(&connection->channel, 1);
    return subscription;
}

/* What it leaves behind on failure goes with the connection. */
bool subscription_start(const struct stomp_call *call, struct queue *queue,
                        const struct subscription_terms *terms)
{
    struct stomp_connection *connection = call->connection;
    if (!subscription_check_id(call, terms->id) ||
        !access_to_consume(&connection->client, queue, call->error))
        return false;
    struct subscription *subscription = subscription_new(connection, terms);
    struct consume_options options = terms->options;
    if (terms->discards && options.selector.size > 0) {
        subscription->filter = selector_new(options.selector, call->error);
        options.selector = SLICE("");
    }
    if (!consumer_start(&subscription->consumer, queue, &options, call->error))
        return false;

    subscription->is_from_stream = queue->stream != NULL;
    stomp_require_commit(connection, connection->broker->definitions_position);
    subscription->starts_after = connection->position;
    bool is_shared = queue->stream ? options.group.size > 0 : queue->owner == NULL;
    ack_clock_init(subscription, is_shared,
                   terms->timeout_ms > 0 ? terms->timeout_ms : queue_consumer_timeout_ms(queue));
    if (terms->may_drop) {
        subscription->events.limit = connection->service->config->sub_buff_size;
        subscription->events.selector = subscription->filter;
        subscription->events.on_full = on_events_full;
        subscription->events.dropped_total =
            &connection->service->operations[OPERATION_MESSAGE].counts[OPERATION_DROPPED];
        event_buffer_attach(&subscription->events, queue);
    }
    return true;
}

bool subscription_check_id(const struct stomp_call *call, struct slice id)
{
    const struct map *subscriptions = &call->connection->subscriptions_by_id;
    if (map_get(subscriptions, id))
        return error_set_code(call->error, STOMP_BAD_SUBSCRIPTION,
                              "there is a subscription '%.*s' already", SLICE_ARGS(id));
    return subscriptions->count < SUBSCRIPTIONS_MAX ||
           error_set_code(call->error, STOMP_LIMIT_REACHED,
                          "a connection may have %d subscriptions", SUBSCRIPTIONS_MAX);
}

void subscription_end(struct subscription *subscription)
{
    struct stomp_connection *connection = subscription->connection;
    if (subscription->events.queue)
        event_buffer_detach(&subscription->events);
    if (subscription->consumer.queue)
        consumer_stop(&subscription->consumer);
    for (struct unacked_item item; unacked_take_oldest(&subscription->unacked, UINT64_MAX, &item);)
        subscription_conclude(subscription, &item.delivery, delivery_requeue);
    unacked_free(&subscription->unacked);
    ack_clock_free(subscription);
    timer_stop(&connection->broker->timers, &subscription->stall_timer);
    list_remove(&subscription->link);
    map_remove(&connection->subscriptions_by_id, subscription->id);
    map_remove(&connection->subscriptions_by_serial, map_key_of_id(&subscription->serial));
    roster_count_consumer(&connection->channel, -1);
    selector_free(subscription->filter);
    buffer_free(&subscription->head);
    free(subscription);
}

void stomp_subscriptions_end(struct stomp_connection *connection)
{
    list_for_each(link, &connection->subscriptions)
        subscription_end(CONTAINER_OF(link, struct subscription, link));
}
