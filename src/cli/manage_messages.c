/* `peek`, `redrive` and `explain`. */
#include <stdlib.h>

#include "base/base64.h"
#include "base/reader.h"
#include "cli/action.h"
#include "cli/display.h"

#define USUAL_TRUNCATION_BYTES "1000"
#define BODY_MAX_BYTES "1048576" /* the API gives no more */

static long long number_in(json_t *json, const char *field)
{
    return (long long)MAX(MIN(json_number_value(sheet_find(json, field)), 0x1p62), 0);
}

static int choose_messages(struct order *order)
{
    const char *size = order_option(order, OPTION_TRUNCATE);
    order_add_parameter(order, "offset", order_option(order, OPTION_OFFSET));
    order_add_parameter(order, "count", order_option(order, OPTION_COUNT));
    const char *usual = order_option(order, OPTION_JSON) ? BODY_MAX_BYTES : USUAL_TRUNCATION_BYTES;
    order_add_parameter(order, "truncate", size ? size : usual);
    return EXIT_SUCCESS;
}

/* Each line has a margin, so that a body can't pass for the next message. */
static void put_body(struct buffer *out, json_t *message)
{
    struct buffer bytes = {0};
    struct slice body = json_slice(json_object_get(message, "payload"));
    if (slice_spells(json_slice(json_object_get(message, "payload_encoding")), "base64") &&
        base64_decode(body, &bytes))
        body = buffer_slice(&bytes);
    for (struct reader rest = reader_of(body); rest.left > 0;) {
        put_bytes(out, SLICE("| "));
        display_put_harmless(out, read_past(&rest, SLICE("\n")));
        put_u8(out, '\n');
    }
    long long missing_bytes = number_in(message, "payload_bytes") - (long long)body.size;
    if (missing_bytes > 0)
        buffer_printf(out, "... and %lld bytes more\n", missing_bytes);
    buffer_free(&bytes);
}

static void put_message(struct buffer *out, json_t *message)
{
    static const struct column details[] = {
        {"ID", "id", FORM_TEXT},
        {"Age", "age_ms", FORM_DURATION},
        {"Exchange", "exchange", FORM_TEXT},
        {"Key", "routing_key", FORM_TEXT},
        {"Redelivered", "redelivered", FORM_TEXT},
        {"Died in", "headers.x-death.0.queue", FORM_TEXT},
        {"Because", "headers.x-death.0.reason", FORM_WORDS},
        {"Properties", "properties", FORM_TEXT},
        {"Headers", "headers", FORM_TEXT},
        {0},
    };
    json_object_set(message, "headers", sheet_find(message, "properties.headers"));
    json_object_del(json_object_get(message, "properties"), "headers");
    sheet_put_record(out, message, details);
    put_body(out, message);
    put_u8(out, '\n');
}

static int show_messages(struct order *order)
{
    json_t *messages = json_object_get(order->json, "items");
    long long count = (long long)json_array_size(messages);
    long long offset = number_in(order->json, "offset");
    long long total = number_in(order->json, "total");
    for (size_t i = 0; i < json_array_size(messages); i++)
        put_message(&order->out, json_array_get(messages, i));
    if (count > 0)
        buffer_printf(&order->out, "Messages %lld to %lld of %lld.\n", offset + 1, offset + count,
                      total);
    else
        buffer_printf(&order->out, "No messages here; the queue has %lld.\n", total);
    return EXIT_SUCCESS;
}

const struct management_command peek_command = {
    .name = "peek",
    .actions = ACTIONS({
        .operands = "QUEUE",
        .summary =
            "Shows messages that wait in a queue. Their order, counts and flags stay as they are.",
        .options = TAKES(VHOST) | TAKES(OFFSET) | TAKES(COUNT) | TAKES(TRUNCATE),
        .path = "queues/%v/%1/messages",
        .subject = QUEUE_SUBJECT,
        .prepare = choose_messages,
        .conclude = show_messages,
    }),
};

static int choose_dead_letters(struct order *order)
{
    bool wants_all = order_option(order, OPTION_ALL);
    if (wants_all == (order->operands.count > 1))
        return order_fail(order, EXIT_BAD_OPTIONS, "give either --all or the IDs of messages");
    json_t *choice = wants_all ? json_true() : json_array();
    for (size_t i = 1; i < order->operands.count; i++)
        json_array_append_new(choice, json_string(order->operands.items[i]));
    json_object_set_new(order->fields, wants_all ? "all" : "ids", choice);
    return EXIT_SUCCESS;
}

static int report_redrive(struct order *order)
{
    long long skipped = number_in(order->json, "skipped");
    buffer_printf(&order->out, "Sent %lld back, and skipped %lld.\n",
                  number_in(order->json, "redriven"), skipped);
    return skipped > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct column skip_columns[] = {
    {"id", "id", FORM_TEXT}, {"reason", "reason", FORM_TEXT}, {0}};

const struct management_command redrive_command = {
    "redrive",
    ACTIONS({
        .operands = "QUEUE [ID]...",
        .summary = "Sends dead letters in QUEUE back to where they came from.",
        .options = TAKES(VHOST) | TAKES(ALL),
        .method = "POST",
        .path = "queues/%v/%1/redrive",
        .subject = QUEUE_SUBJECT,
        .views = VIEWS({skip_columns, "reasons", .title = "Skipped"}),
        .prepare = choose_dead_letters,
        .conclude = report_redrive,
    }),
    "`stoatmq peek` shows the IDs. Exits with 1 if any message is skipped; it stays where it is.",
};

static int describe_message(struct order *order)
{
    const struct words *words = &order->options.values[OPTION_HEADER];
    const char *key = order_operand(order, 2);
    json_t *headers = memory_check(json_object());
    json_object_set_new(order->fields, "headers", headers);
    order_set_text(order, "routing_key", key ? key : "");
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < words->count && status == EXIT_SUCCESS; i++)
        status = order_set_pair(order, headers, words->items[i], ':');
    return status;
}

static int report_route(struct order *order)
{
    size_t count = order_put_lines(order, "Goes to queue ", "queues");
    if (count == 0)
        put_bytes(&order->out, SLICE("Goes to no queue.\n"));
    order_put_lines(order, "Note: ", "notes");
    return count > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const struct column verdict_columns[] = {
    {"matches", "matches", FORM_TEXT},
    {"from", "source", FORM_TEXT},
    {"to", "destination", FORM_TEXT},
    {"kind", "destination_type", FORM_TEXT},
    {"key", "routing_key", FORM_TEXT},
    {"why", "reason", FORM_TEXT},
    {0},
};

const struct management_command explain_command = {
    "explain",
    ACTIONS({
        .operands = "EXCHANGE [KEY]",
        .summary = "Shows which queues a message would reach, and why each binding matches or not.",
        .options = TAKES(VHOST) | TAKES(HEADER),
        .method = "POST",
        .path = "exchanges/%v/%1/explain",
        .subject = "exchange '%1' in " VHOST_SUBJECT,
        .views = VIEWS({verdict_columns, "bindings", .title = "Bindings"}),
        .prepare = describe_message,
        .conclude = report_route,
    }),
    "Nothing is published. Exits with 1 if it would reach no queue. The default exchange is\n"
    "amq.default. A VALUE that is JSON keeps its type: n:5 is a number, and 'n:\"5\"' is text.",
};
