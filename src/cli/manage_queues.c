/* `queues`. */
#include "cli/manage_queues.h"

#include <stdlib.h>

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
