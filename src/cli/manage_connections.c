/* `connections`. */
#include <stdlib.h>

#include "base/logger.h"
#include "cli/lists.h"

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
