/* `status`, `health` and `reload`. */
#include <stdlib.h>

#include "cli/action.h"
#include "cli/manage_queues.h"
#include "http/service.h"

static const struct column overview_columns[] = {
    {"Broker", "product_name", FORM_TEXT},
    {"Version", "product_version", FORM_TEXT},
    {"Name", "cluster_name", FORM_TEXT},
    {"Up for", "nodes.0.uptime", FORM_DURATION},
    {"Memory", "nodes.0.mem_used", FORM_BYTES},
    {"Memory limit", "nodes.0.mem_limit", FORM_BYTES},
    {"Free disk", "nodes.0.disk_free", FORM_BYTES},
    {"Connections", "object_totals.connections", FORM_COUNT},
    {"Consumers", "object_totals.consumers", FORM_COUNT},
    {"Queues", "object_totals.queues", FORM_COUNT},
    {"Ready", "queue_totals.messages_ready", FORM_COUNT},
    {"Unacked", "queue_totals.messages_unacknowledged", FORM_COUNT},
    {"Published", "message_stats.publish", FORM_COUNT},
    {"Delivered", "message_stats.deliver_get", FORM_COUNT},
    {0},
};
static const struct column alarm_columns[] = {
    {"name", "name", FORM_TEXT}, {"reason", "reason", FORM_TEXT}, {0}};
static const struct column listener_columns[] = {
    {"protocol", "protocol", FORM_TEXT},
    {"address", "ip_address", FORM_TEXT},
    {"port", "port", FORM_COUNT},
    {0},
};

const struct management_command status_command = {
    .name = "status",
    .actions = ACTIONS({
        .summary = "Shows the broker's totals, alarms, ports and longest queues.",
        .path = "overview",
        .views = VIEWS({.columns = overview_columns}, {alarm_columns, "alarms", .title = "Alarms"},
                       {listener_columns, "listeners", .title = "Listening"},
                       {.member = "nodes", .path = "nodes"},
                       {queue_columns, "longest_queues", "Longest queues",
                        "queues?sort=messages&sort_reverse=true&page=1&page_size=5"}),
    }),
};

static const struct column check_columns[] = {
    {"check", "check", FORM_TEXT},
    {"status", "status", FORM_TEXT},
    {"reason", "reason", FORM_TEXT},
    {0},
};

static int run_check(struct order *order, const char *check, json_t *results)
{
    if (check[strspn(check, "abcdefghijklmnopqrstuvwxyz0123456789-/")])
        return order_fail(order, EXIT_NOT_FOUND, "there is no check '%s'", check);
    char *path = memory_format("health/checks/%s", check);
    int status = order_get(order, path);
    free(path);
    if (status != EXIT_SUCCESS)
        return status;
    if (order->status == HTTP_NOT_FOUND)
        return order_fail(order, EXIT_NOT_FOUND, "there is no check '%s'", check);
    /* A node without a leader refuses with a reason, but has no verdict of its own. */
    bool has_failed = order->status == HTTP_UNAVAILABLE && json_object_get(order->json, "reason");
    if (!has_failed)
        status = order_require_success(order);
    json_t *result =
        memory_check(json_pack("{ssss}", "check", check, "status", has_failed ? "failed" : "ok"));
    json_object_update(result, order->json);
    json_array_append_new(results, result);
    return has_failed ? EXIT_FAILURE : status;
}

static int run_checks(struct order *order)
{
    const char *usual[] = {"alarms", "virtual-hosts", "ready-to-serve-clients"};
    struct words checks =
        order->operands.count > 0 ? order->operands : (struct words){usual, COUNT_OF(usual)};
    json_t *results = memory_check(json_array());
    int worst = EXIT_SUCCESS;
    for (size_t i = 0; i < checks.count && worst <= EXIT_FAILURE; i++) {
        int status = run_check(order, checks.items[i], results);
        worst = MAX(worst, status);
    }
    order_replace_answer(order, results);
    return worst;
}

const struct management_command health_command = {
    "health",
    ACTIONS({
        .operands = "[CHECK]...",
        .summary = "Runs health checks, and exits with 1 if any of them fails.",
        .views = VIEWS({.columns = check_columns}),
        .conclude = run_checks,
    }),
    "The usual checks are alarms, virtual-hosts and ready-to-serve-clients. Others are written\n"
    "like port-listener/5672, protocol-listener/stomp and certificate-expiration/4/weeks.",
};

static int report_reload(struct order *order)
{
    order_put_lines(order, "", "warnings");
    order_put_lines(order, "Needs a restart: ", "needs_restart");
    return EXIT_SUCCESS;
}

const struct management_command reload_command = {
    "reload",
    ACTIONS({
        .summary = "Has the broker read its settings, ACL file and certificates again.",
        .method = "POST",
        .path = "reload",
        .done = "Reloaded.",
        .conclude = report_reload,
    }),
    "Unlike SIGHUP, it waits for the outcome. If the settings are wrong, nothing changes.",
};
