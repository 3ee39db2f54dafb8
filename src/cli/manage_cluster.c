/* `cluster`. */
#include <inttypes.h>
#include <stdlib.h>
#include <uv.h>

#include "cli/action.h"
#include "http/service.h"

enum {
    POLL_INTERVAL_MS = 20
};

static const struct column node_columns[] = {
    {"Node", "node", FORM_TEXT},
    {"Role", "role", FORM_TEXT},
    {"Leader", "leader", FORM_TEXT},
    {"Epoch", "epoch", FORM_COUNT},
    {"In service", "in_service", FORM_TEXT},
    {"Reason", "reason", FORM_TEXT},
    {"In sync", "in_sync", FORM_TEXT},
    {"Needed in sync", "min_in_sync", FORM_COUNT},
    {0},
};
static const struct column member_columns[] = {
    {"node", "name", FORM_TEXT},
    {"state", "state", FORM_WORDS},
    {"in sync", "in_sync", FORM_TEXT},
    {"lag", "lag_bytes", FORM_BYTES},
    {0},
};

static json_t *field(const struct order *order, const char *name)
{
    return json_object_get(order->json, name);
}

static int point_out_trouble(struct order *order)
{
    if (json_is_true(field(order, "halted")))
        put_bytes(&order->out, SLICE("This node has halted, and does nothing until it is "
                                     "restarted.\n"));
    else if (json_is_true(field(order, "in_service")) &&
             (json_int_t)json_array_size(field(order, "in_sync")) <
                 json_integer_value(field(order, "min_in_sync")))
        put_bytes(&order->out, SLICE("Too few nodes are in sync, so publishers of persistent "
                                     "messages are blocked.\n"));
    return EXIT_SUCCESS;
}

static bool has_moved_on(const struct order *order, json_int_t epoch)
{
    return order->status == HTTP_OK && json_is_true(field(order, "in_service")) &&
           json_integer_value(field(order, "epoch")) > epoch;
}

static int report_successor(struct order *order, const json_t *former)
{
    if (json_equal(field(order, "leader"), former))
        return order_fail(order, EXIT_FAILURE, "no other node took over, so %.*s leads again",
                          SLICE_ARGS(json_slice(former)));
    sheet_put_value(&order->out, field(order, "leader"), FORM_TEXT);
    put_bytes(&order->out, SLICE(" has taken over from "));
    sheet_put_value(&order->out, former, FORM_TEXT);
    put_bytes(&order->out, SLICE(".\n"));
    return EXIT_SUCCESS;
}

static int report_delay(struct order *order, const struct error *silence)
{
    const char *reason = json_string_value(field(order, "reason"));
    if (order->status == 0)
        return order_fail(order, EXIT_NO_BROKER, "the leader agreed to step down, but now: %s",
                          silence->message);
    return order_fail(order, EXIT_FAILURE, "no new leader serves after %" PRIu64 " s: %s",
                      api_link_timeout_s(order->link),
                      reason ? reason : "the old one has not given up yet");
}

/* A request may go unanswered, since a change of leader closes every connection. */
static int await_successor(struct order *order)
{
    json_t *former = json_incref(field(order, "leader"));
    json_int_t epoch = json_integer_value(field(order, "epoch"));
    uint64_t deadline_ns = uv_hrtime() + api_link_timeout_s(order->link) * UINT64_C(1000000000);
    struct error silence;
    do {
        uv_sleep(POLL_INTERVAL_MS);
        order_poll(order, "cluster", &silence);
    } while (!has_moved_on(order, epoch) && uv_hrtime() < deadline_ns);
    int status = has_moved_on(order, epoch) ? report_successor(order, former)
                                            : report_delay(order, &silence);
    json_decref(former);
    return status;
}

const struct management_command cluster_command = {
    "cluster",
    ACTIONS(
        {"status", .summary = "Shows a node's role, the leader, who is in sync, and their lag.",
         .path = "cluster",
         .views = VIEWS({.columns = node_columns}, {member_columns, "members", .title = "Nodes"}),
         .conclude = point_out_trouble},
        {"step-down", .summary = "Has the leader hand over, and waits until another node serves.",
         .method = "POST", .path = "cluster/step-down", .conclude = await_successor},
        {"bootstrap", .summary = "Founds a cluster, with the data of a stopped node.",
         .run = command_cluster_bootstrap},
        {"promote", .summary = "Forces a stopped node to be the next leader, at the risk of loss.",
         .run = command_cluster_promote}),
    "status and step-down work through any node; step-down exits with 1 if no other takes over.\n"
    "bootstrap and promote are for a stopped node, and have a --help of their own.",
};
