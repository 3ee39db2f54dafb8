#include "cluster/status.h"

#include <stdlib.h>

#include "base/json_text.h"
#include "base/series.h"
#include "cluster/in_sync.h"
#include "cluster/pause.h"
#include "http/response.h"

struct member_status {
    const char *name;
    enum node_state state;
    bool is_in_sync;
    uint64_t lag_bytes;
};

DEFINE_DEQUE(member_statuses, struct member_status);

static void add_member(struct member_statuses *members, const struct cluster *cluster,
                       const struct badge *badge)
{
    const struct view *view = &cluster->election.view;
    const struct standings *standings = cluster->leader     ? &cluster->leader->standings
                                        : cluster->follower ? &cluster->follower->standings
                                                            : &(struct standings){0};
    const struct standing *standing = standings_find(standings, badge->name);
    struct member_status status = {
        .name = badge->name,
        .state = standing                        ? standing->state
                 : view_shows_alive(view, badge) ? NODE_WAITING
                                                 : NODE_ABSENT,
        .is_in_sync = badges_have(&view->state.in_sync, badge),
        .lag_bytes = standing ? standing->lag_bytes : LAG_UNKNOWN,
    };
    size_t place = 0;
    while (place < member_statuses_count(members) &&
           strcmp(member_statuses_at(members, place)->name, badge->name) < 0)
        place++;
    member_statuses_insert(members, place, status);
}

static struct member_statuses list_members(const struct cluster *cluster)
{
    const struct view *view = &cluster->election.view;
    struct member_statuses members = {0};
    for (size_t i = 0; i < view->node_count; i++)
        add_member(&members, cluster, &view->nodes[i].badge);
    for (size_t i = 0; i < view->state.in_sync.count; i++)
        if (!view_find_node(view, view->state.in_sync.items[i].name))
            add_member(&members, cluster, &view->state.in_sync.items[i]);
    return members;
}

static bool is_leader(const struct cluster *cluster)
{
    return cluster->leader && !cluster->is_leaving;
}

/* A view that etcd no longer renews may still name this node. */
static const char *leader_name(const struct cluster *cluster)
{
    if (is_leader(cluster))
        return cluster->config->node;
    return cluster->follower ? cluster->follower->leader.badge.name : NULL;
}

static void put_members(struct buffer *json, const struct cluster *cluster)
{
    struct member_statuses members = list_members(cluster);
    json_put_opening(json, "in_sync", '[');
    for (size_t i = 0; i < member_statuses_count(&members); i++)
        if (member_statuses_at(&members, i)->is_in_sync)
            json_put_text(json, NULL, member_statuses_at(&members, i)->name);
    put_u8(json, ']');
    json_put_opening(json, "members", '[');
    while (member_statuses_count(&members) > 0) {
        struct member_status member = member_statuses_pop_first(&members);
        json_put_opening(json, NULL, '{');
        json_put_text(json, "name", member.name);
        json_put_text(json, "state", node_state_name(member.state));
        json_put_flag(json, "in_sync", member.is_in_sync);
        if (member.lag_bytes == LAG_UNKNOWN)
            json_put_text(json, "lag_bytes", NULL);
        else
            json_put_number(json, "lag_bytes", member.lag_bytes);
        put_u8(json, '}');
    }
    put_u8(json, ']');
    member_statuses_free(&members);
}

static void put_status(struct buffer *json, const struct cluster *cluster)
{
    char *reason = pause_describe(cluster);
    json_put_text(json, "role", is_leader(cluster) ? "leader" : "follower");
    json_put_text(json, "node", cluster->config->node);
    json_put_text(json, "leader", leader_name(cluster));
    json_put_number(json, "epoch", cluster->election.view.state.epoch);
    json_put_flag(json, "in_service", !reason);
    json_put_flag(json, "halted", cluster->halt_cause != NULL);
    json_put_text(json, "reason", reason);
    json_put_number(json, "min_in_sync", cluster->config->min_in_sync);
    put_members(json, cluster);
    free(reason);
}

static void answer_status(void *context, struct http_call *call)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    if (context)
        put_status(&json, context);
    else
        json_put_text(&json, "role", "single");
    put_u8(&json, '}');
    http_answer_json(call, &json);
}

/* It needs no login, since only a leader has the users. */
struct http_route status_route(struct cluster *cluster)
{
    return (struct http_route){
        .method = "GET", .path = "/api/cluster", .handle = answer_status, .context = cluster};
}

static void answer_step_down(void *context, struct http_call *call)
{
    struct cluster *cluster = context;
    struct error error;
    bool ok = cluster ? cluster_step_down(cluster, &error)
                      : error_set(&error, "this broker is in no cluster");
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    if (ok) {
        login_audit(call->login, LOGGER_INFO, "api", "POST /api/cluster/step-down");
        json_put_text(&json, "leader", cluster->config->node);
        json_put_number(&json, "epoch", cluster->leader->source.epoch);
    } else {
        json_put_text(&json, "error", "conflict");
        json_put_text(&json, "reason", error.message);
    }
    put_u8(&json, '}');
    http_begin(call, ok ? HTTP_ACCEPTED : HTTP_CONFLICT);
    http_end(call, "application/json", buffer_slice(&json));
    buffer_free(&json);
}

struct http_route status_step_down_route(struct cluster *cluster)
{
    return (struct http_route){.method = "POST",
                               .path = "/api/cluster/step-down",
                               .handle = answer_step_down,
                               .context = cluster,
                               .access = HTTP_FOR_ADMINISTRATORS};
}

static void put_gauge(struct buffer *text, const char *name, const char *help, uint64_t value)
{
    series_put_plain_head(text, name, help);
    series_put_plain(text, name, SLICE(""), value);
}

static void put_member_gauge(struct buffer *text, const char *name, const char *node,
                             uint64_t value)
{
    struct buffer labels = {0};
    series_put_label(&labels, "node", slice_of_text(node));
    series_put_plain(text, name, buffer_slice(&labels), value);
    buffer_free(&labels);
}

void status_put_metrics(struct buffer *text, const struct cluster *cluster)
{
    static const char in_sync_name[] = "stoatmq_cluster_member_in_sync";
    static const char lag_name[] = "stoatmq_cluster_member_lag_bytes";
    struct member_statuses members = list_members(cluster);
    size_t in_sync_count = 0;
    series_put_plain_head(text, in_sync_name, "1 if that node is in the in-sync set.");
    for (size_t i = 0; i < member_statuses_count(&members); i++) {
        const struct member_status *member = member_statuses_at(&members, i);
        put_member_gauge(text, in_sync_name, member->name, member->is_in_sync);
        in_sync_count += member->is_in_sync;
    }
    series_put_plain_head(text, lag_name, "The leader's log that that node has yet to sync.");
    for (size_t i = 0; i < member_statuses_count(&members); i++) {
        const struct member_status *member = member_statuses_at(&members, i);
        if (member->lag_bytes != LAG_UNKNOWN)
            put_member_gauge(text, lag_name, member->name, member->lag_bytes);
    }
    member_statuses_free(&members);

    put_gauge(text, "stoatmq_cluster_is_leader", "1 on the leader.", is_leader(cluster));
    put_gauge(text, "stoatmq_cluster_in_service", "1 if a client of this node would be served.",
              cluster->pause == PAUSE_NONE);
    put_gauge(text, "stoatmq_cluster_halted", "1 if this node has halted, and needs an operator.",
              cluster->halt_cause != NULL);
    put_gauge(text, "stoatmq_cluster_epoch", "Rises with each election.",
              cluster->election.view.state.epoch);
    put_gauge(text, "stoatmq_cluster_in_sync_nodes", "The size of the in-sync set.", in_sync_count);
    put_gauge(text, "stoatmq_cluster_min_in_sync", "With fewer in sync, publishers are blocked.",
              cluster->config->min_in_sync);
}

const char *status_quorum_fault(const struct cluster *cluster)
{
    return cluster->leader && in_sync_count_present(cluster->leader) > cluster->config->min_in_sync
               ? NULL
               : "without one more node, fewer than cluster.min_in_sync would be in sync";
}
