/* Virtual hosts and their limits, and the cluster's name. */
#include "admin/account_routes.h"
#include "admin/accounts.h"
#include "admin/endpoints.h"
#include "admin/fields.h"
#include "admin/listing.h"
#include "broker/demolition.h"

static struct label label_vhost(void *const path[])
{
    const struct vhost *vhost = path[0];
    return (struct label){.name = vhost->name};
}

static void put_vhost(struct buffer *json, void *const path[])
{
    const struct vhost *vhost = path[0];
    const struct broker *broker = vhost->broker;
    json_put_opening(json, NULL, '{');
    vhost_json_put_members(json, vhost);
    json_put_flag(json, "tracing", false);
    json_put_opening(json, "cluster_state", '{');
    json_put_key(json, slice_of_text(broker->node_name));
    json_put_text(json, NULL, "running");
    put_u8(json, '}');
    json_put_number(json, "queue_count", vhost->queues.count);
    json_put_number(json, "connection_count", vhost_connection_count(vhost));
    if (vhost->is_configured)
        json_put_text(json, "defined_by", "vhosts");
    put_u8(json, '}');
}

static bool is_known(const struct login *login, void *const path[])
{
    return listing_may_know_of(login, path[0]);
}

static void list_vhosts(struct api_call *call)
{
    static const struct collection vhosts = {
        .levels = {walk_vhosts}, .label = label_vhost, .put = put_vhost, .is_shown = is_known};
    listing_answer_with(call, &vhosts);
}

static void get_vhost(struct api_call *call)
{
    struct buffer json = {0};
    put_vhost(&json, (void *[]){call->vhost});
    api_answer(call, &json);
}

static void set_vhost(struct api_call *call)
{
    bool is_new = !vhost_find(call->broker, call->names[0]);
    struct error error;
    bool ok = api_move_name(call, 0, "name", &error) && vhost_json_check(call->body, &error) &&
              api_check_heeded(vhost_json_find_unheeded(call->body), &error) &&
              vhost_json_apply(call->admin, call->body, call->user, &error);
    api_conclude(call, ok, is_new, &error);
}

static void delete_vhost(struct api_call *call)
{
    struct vhost *vhost = call->vhost;
    if (vhost->is_configured) {
        api_refuse(call, HTTP_PRECONDITION_FAILED,
                   "vhost '%.*s' is defined by the setting vhosts; remove it there, and restart",
                   SLICE_ARGS(vhost->name));
    } else if (vhost->traits.is_protected) {
        api_refuse(call, HTTP_PRECONDITION_FAILED, "vhost '%.*s' is protected from deletion",
                   SLICE_ARGS(vhost->name));
    } else {
        demolition_begin(vhost);
        api_confirm(call, HTTP_NO_CONTENT, NULL, 0);
    }
}

static void set_protection(struct api_call *call)
{
    struct vhost_traits traits = call->vhost->traits;
    struct error error;
    traits.is_protected = slice_equals(call->http->request->method, SLICE("POST"));
    api_conclude(call, registry_set_vhost(call->broker, call->names[0], &traits, SLICE(""), &error),
                 false, &error);
}

static void put_limits(struct buffer *json, void *const path[])
{
    json_put_opening(json, NULL, '{');
    vhost_limits_json_put_members(json, path[0]);
    put_u8(json, '}');
}

static bool shows_limits(const struct login *login, void *const path[])
{
    return vhost_has_limits(path[0]) && listing_may_know_of(login, path[0]);
}

static void list_limits(struct api_call *call)
{
    static const struct collection limits = {
        .levels = {walk_vhosts}, .label = label_vhost, .put = put_limits, .is_shown = shows_limits};
    listing_answer_with(call, &limits);
}

static void get_limits(struct api_call *call)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '[');
    if (vhost_has_limits(call->vhost))
        put_limits(&json, (void *[]){call->vhost});
    put_u8(&json, ']');
    api_answer(call, &json);
}

static void change_limit(struct api_call *call, json_t *value)
{
    json_t *values = json_object();
    json_object_setn_nocheck(values, (const char *)call->names[1].data, call->names[1].size, value);
    json_t *limits = json_pack("{s:s%,s:o}", "vhost", (const char *)call->names[0].data,
                               call->names[0].size, "value", values);
    struct error error;
    bool ok = vhost_limits_json_check(limits, &error) &&
              vhost_limits_json_apply(call->admin, limits, &error);
    json_decref(limits);
    api_conclude(call, ok, false, &error);
}

static void set_limit(struct api_call *call)
{
    json_t *value = fields_find(&(struct fields){.object = call->body}, "value");
    if (value)
        change_limit(call, value);
    else
        api_refuse(call, HTTP_BAD_REQUEST, "'value' is missing");
}

static void delete_limit(struct api_call *call)
{
    change_limit(call, json_null());
}

static void get_cluster_name(struct api_call *call)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    cluster_name_json_put(&json, "name", call->admin);
    put_u8(&json, '}');
    api_answer(call, &json);
}

static void set_cluster_name(struct api_call *call)
{
    json_t *name = json_object_get(call->body, "name");
    struct error error;
    bool ok =
        cluster_name_json_check(name, &error) && cluster_name_json_apply(call->admin, name, &error);
    api_conclude(call, ok, false, &error);
}

#define FOR_MANAGERS .access = HTTP_FOR_MANAGERS, .flags = ENDPOINT_MONITORS

const struct endpoint vhosts_endpoints[] = {
    {"GET", "/api/vhosts", list_vhosts, FOR_MANAGERS},
    {"GET", "/api/vhosts/{vhost}", get_vhost, FOR_ADMINISTRATORS},
    {"PUT", "/api/vhosts/{name}", set_vhost, FOR_ADMINISTRATORS_WITH_JSON},
    {"DELETE", "/api/vhosts/{vhost}", delete_vhost, FOR_ADMINISTRATORS},
    {"POST", "/api/vhosts/{vhost}/deletion/protection", set_protection, FOR_ADMINISTRATORS},
    {"DELETE", "/api/vhosts/{vhost}/deletion/protection", set_protection, FOR_ADMINISTRATORS},
    {"GET", "/api/vhost-limits", list_limits, FOR_MANAGERS},
    {"GET", "/api/vhost-limits/{vhost}", get_limits, FOR_MANAGERS},
    {"PUT", "/api/vhost-limits/{vhost}/{name}", set_limit, FOR_ADMINISTRATORS_WITH_JSON},
    {"DELETE", "/api/vhost-limits/{vhost}/{name}", delete_limit, FOR_ADMINISTRATORS},
    {"GET", "/api/cluster-name", get_cluster_name, FOR_MANAGERS},
    {"PUT", "/api/cluster-name", set_cluster_name, FOR_ADMINISTRATORS_WITH_JSON},
    {0},
};
