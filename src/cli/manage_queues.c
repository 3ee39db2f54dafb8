/* `queues` and `connections`. */
#include "cli/manage_queues.h"

#include <stdlib.h>

#include "base/logger.h"
#include "cli/lists.h"

const struct column queue_columns[] = {
    {"vhost", "vhost", FORM_TEXT},
    {"name", "name", FORM_TEXT},
    {"ready", "messages_ready", FORM_COUNT},
    {"unacked", "messages_unacknowledged", FORM_COUNT},
    {"delayed", "messages_delayed", FORM_COUNT},
    {"consumers", "consumers", FORM_COUNT},
    {"oldest", "oldest_message_age_ms", FORM_DURATION},
    {"stuck", "stuck_reason", FORM_WORDS},
    {0},
};
static const struct column queue_details[] = {
    {"Name", "name", FORM_TEXT},
    {"Virtual host", "vhost", FORM_TEXT},
    {"Type", "type", FORM_TEXT},
    {"Durable", "durable", FORM_TEXT},
    {"Exclusive", "exclusive", FORM_TEXT},
    {"Auto-delete", "auto_delete", FORM_TEXT},
    {"Arguments", "arguments", FORM_TEXT},
    {"Policy", "policy", FORM_TEXT},
    {"Operator policy", "operator_policy", FORM_TEXT},
    {"By policies", "effective_policy_definition", FORM_TEXT},
    {"Ready", "messages_ready", FORM_COUNT},
    {"Unacked", "messages_unacknowledged", FORM_COUNT},
    {"Delayed", "messages_delayed", FORM_COUNT},
    {"Size", "message_bytes", FORM_BYTES},
    {"Oldest", "oldest_message_age_ms", FORM_DURATION},
    {"Stuck", "stuck_reason", FORM_WORDS},
    {"Published", "message_stats.publish", FORM_COUNT},
    {"Delivered", "message_stats.deliver_get", FORM_COUNT},
    {"Redelivered", "message_stats.redeliver", FORM_COUNT},
    {0},
};
static const struct column consumer_columns[] = {
    {"tag", "consumer_tag", FORM_TEXT},
    {"connection", "channel_details.connection_name", FORM_TEXT},
    {"user", "channel_details.user", FORM_TEXT},
    {"prefetch", "prefetch_count", FORM_COUNT},
    {"acks", "ack_required", FORM_TEXT},
    {"active", "active", FORM_TEXT},
    {0},
};
static const struct column binding_columns[] = {
    {"exchange", "source", FORM_TEXT},
    {"key", "routing_key", FORM_TEXT},
    {"arguments", "arguments", FORM_TEXT},
    {0},
};

static int add_conditions(struct order *order)
{
    order_add_parameter(order, "if-empty", order_option(order, OPTION_IF_EMPTY) ? "true" : NULL);
    order_add_parameter(order, "if-unused", order_option(order, OPTION_IF_UNUSED) ? "true" : NULL);
    return EXIT_SUCCESS;
}

const struct management_command queues_command = {
    .name = "queues",
    .actions = ACTIONS(
        {"list", "[TEXT]",
         "Lists the queues, or those with TEXT in their names, and why any is stuck.",
         TAKES(VHOST) | TAKES(STUCK) | TAKES(SORT), .path = "queues%V", .subject = VHOST_SUBJECT,
         .views = VIEWS({.columns = queue_columns}), .prepare = list_prepare,
         .conclude = list_narrow},
        {"show", "QUEUE", "Shows a queue with its consumers and bindings.", TAKES(VHOST),
         .path = "queues/%v/%1", .subject = QUEUE_SUBJECT,
         .views = VIEWS({.columns = queue_details},
                        {consumer_columns, "consumer_details", .title = "Consumers"},
                        {binding_columns, "bindings", "Bindings", "queues/%v/%1/bindings"})},
        {"purge", "QUEUE", "Drops the messages that wait in it.", TAKES(VHOST), "DELETE",
         "queues/%v/%1/contents", QUEUE_SUBJECT, .done = "Purged " QUEUE_SUBJECT "."},
        {"delete", "QUEUE", "Deletes it, with its messages.",
         TAKES(VHOST) | TAKES(IF_EMPTY) | TAKES(IF_UNUSED), "DELETE", "queues/%v/%1", QUEUE_SUBJECT,
         .done = "Deleted " QUEUE_SUBJECT ".", .prepare = add_conditions}),
};

static const struct column connection_columns[] = {
    {"name", "name", FORM_TEXT},
    {"protocol", "protocol", FORM_TEXT},
    {"user", "user", FORM_TEXT},
    {"vhost", "vhost", FORM_TEXT},
    {"state", "state", FORM_TEXT},
    {"channels", "channels", FORM_COUNT},
    {"age", "connected_at", FORM_SINCE},
    {"client", "client_properties.connection_name", FORM_TEXT},
    {0},
};
static const struct column connection_details[] = {
    {"Name", "name", FORM_TEXT},
    {"Protocol", "protocol", FORM_TEXT},
    {"User", "user", FORM_TEXT},
    {"Virtual host", "vhost", FORM_TEXT},
    {"State", "state", FORM_TEXT},
    {"Age", "connected_at", FORM_SINCE},
    {"TLS", "ssl", FORM_TEXT},
    {"Heartbeat (s)", "timeout", FORM_COUNT},
    {"Received", "recv_oct", FORM_BYTES},
    {"Sent", "send_oct", FORM_BYTES},
    {"Client", "client_properties.connection_name", FORM_TEXT},
    {"Library", "client_properties.product", FORM_TEXT},
    {"Its version", "client_properties.version", FORM_TEXT},
    {0},
};
static const struct column channel_columns[] = {
    {"number", "number", FORM_COUNT},
    {"consumers", "consumer_count", FORM_COUNT},
    {"prefetch", "prefetch_count", FORM_COUNT},
    {"unacked", "messages_unacknowledged", FORM_COUNT},
    {"unconfirmed", "messages_unconfirmed", FORM_COUNT},
    {0},
};

/* RabbitMQ has the list of one virtual host below that, unlike its other lists. */
static int list_connections(struct order *order)
{
    if (order_option(order, OPTION_VHOST))
        order->path = "vhosts/%v/connections";
    return list_prepare(order);
}

static int add_reason(struct order *order)
{
    const char *reason = order_option(order, OPTION_REASON);
    if (reason) {
        put_bytes(&order->headers, SLICE("X-Reason: "));
        logger_put_escaped(&order->headers, slice_of_text(reason), LOGGER_PLAIN);
        put_bytes(&order->headers, SLICE("\r\n"));
    }
    return EXIT_SUCCESS;
}

const struct management_command connections_command = {
    "connections",
    ACTIONS(
        {"list", "[TEXT]",
         "Lists AMQP's and STOMP's connections, or those with TEXT in their names.",
         TAKES(VHOST) | TAKES(SORT), .path = "connections", .subject = VHOST_SUBJECT,
         .views = VIEWS({.columns = connection_columns}), .prepare = list_connections,
         .conclude = list_narrow},
        {"show", "NAME", "Shows a connection with its channels.", .path = "connections/%1",
         .subject = "connection '%1'",
         .views = VIEWS({.columns = connection_details}, {channel_columns, "channel_details",
                                                          "Channels", "connections/%1/channels"})},
        {"close", "NAME", "Closes it. What it has not acknowledged goes back to the queues.",
         TAKES(REASON), "DELETE", "connections/%1", "connection '%1'",
         .done = "Closed connection '%1'.", .prepare = add_reason}),
    "A NAME has spaces and a >, so put it in quotes.",
};
