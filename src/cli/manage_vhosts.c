/* `vhosts`. */
#include "cli/lists.h"

#define NAMED_VHOST "virtual host '%1'"

static const struct column vhost_columns[] = {
    {"name", "name", FORM_TEXT},
    {"queues", "queue_count", FORM_COUNT},
    {"connections", "connection_count", FORM_COUNT},
    {"type", "default_queue_type", FORM_TEXT},
    {"description", "description", FORM_TEXT},
    {0},
};
static const struct column vhost_details[] = {
    {"Name", "name", FORM_TEXT},
    {"Description", "description", FORM_TEXT},
    {"Tags", "tags", FORM_TEXT},
    {"Queue type", "default_queue_type", FORM_TEXT},
    {"Limits", "limits.0.value", FORM_TEXT},
    {"Queues", "queue_count", FORM_COUNT},
    {"Connections", "connection_count", FORM_COUNT},
    {"Setting", "defined_by", FORM_TEXT},
    {0},
};
static const struct column permission_columns[] = {
    {"user", "user", FORM_TEXT},
    {"configure", "configure", FORM_TEXT},
    {"write", "write", FORM_TEXT},
    {"read", "read", FORM_TEXT},
    {0},
};

static int describe_vhost(struct order *order)
{
    order_set_text(order, "description", order_option(order, OPTION_DESCRIPTION));
    order_set_text(order, "default_queue_type", order_option(order, OPTION_QUEUE_TYPE));
    return order_require_absence(order);
}

const struct management_command vhosts_command = {
    .name = "vhosts",
    .actions =
        ACTIONS({"list", "[TEXT]", "Lists the virtual hosts, or those with TEXT in their names.",
                 TAKES(SORT), .path = "vhosts", .views = VIEWS({.columns = vhost_columns}),
                 .prepare = list_prepare, .conclude = list_narrow},
                {"show", "VHOST", "Shows one, with its limits and who may use it.",
                 .path = "vhosts/%1", .subject = NAMED_VHOST,
                 .views = VIEWS(
                     {.columns = vhost_details}, {.member = "limits", .path = "vhost-limits/%1"},
                     {permission_columns, "permissions", "Permissions", "vhosts/%1/permissions"})},
                {"add", "VHOST", "Adds one. `stoatmq users set-permissions` lets users in.",
                 TAKES(DESCRIPTION) | TAKES(QUEUE_TYPE), "PUT", "vhosts/%1", NAMED_VHOST,
                 .done = "Added " NAMED_VHOST ".", .prepare = describe_vhost},
                {"delete", "VHOST", "Deletes it, with all of its queues and messages.", 0, "DELETE",
                 "vhosts/%1", NAMED_VHOST, .done = "Deleted " NAMED_VHOST "."}),
};
