/* The definitions are written while they may change. Queues, exchanges and virtual hosts that are
 * newer than the request are left out, so that no binding names what the file lacks. */
#include "admin/accounts.h"
#include "admin/bindings.h"
#include "admin/definitions.h"
#include "admin/exchanges.h"
#include "admin/nodes.h"
#include "admin/pace.h"
#include "admin/policies.h"
#include "admin/survey.h"
#include "admin/table_json.h"
#include "config/hash_form.h"
#include "http/response.h"

struct exporter {
    struct http_stream stream;
    struct admin *admin;
    uint64_t vhost_id; /* 0 for all */
    struct buffer vhost_name;
    uint64_t first_new_id;
    const struct section *section;
    struct walk walk;
    struct buffer json;
};

static void open_item(struct exporter *exporter, const struct vhost *vhost)
{
    json_put_opening(&exporter->json, NULL, '{');
    if (exporter->vhost_id == 0)
        json_put_string(&exporter->json, "vhost", vhost->name);
}

/* RabbitMQ refuses a whole file for one bcrypt hash. This way it gets a user without a password. */
static void put_user(struct exporter *exporter, void *const path[])
{
    struct user user = *(const struct user *)path[0];
    struct user_config config = *user.config;
    const char *hash = config.password_hash;
    bool is_bcrypt = hash_form_of(slice_of_text(hash)) == HASH_BCRYPT;
    char none[] = "";
    if (is_bcrypt)
        config.password_hash = none;
    user.config = &config;
    user_json_put(&exporter->json, &user);
    if (!is_bcrypt)
        return;
    exporter->json.size--; /* opens the object again */
    json_put_text(&exporter->json, "bcrypt_hash", hash);
    put_u8(&exporter->json, '}');
}

static void put_permissions(struct exporter *exporter, void *const path[])
{
    permissions_json_put(&exporter->json, exporter->admin, path[0], NULL);
}

static void put_topic_permissions(struct exporter *exporter, void *const path[])
{
    topic_permissions_json_put(&exporter->json, exporter->admin, path[0], NULL);
}

static void put_vhost(struct exporter *exporter, void *const path[])
{
    vhost_json_put(&exporter->json, path[0]);
}

static void put_vhost_limits(struct exporter *exporter, void *const path[])
{
    vhost_limits_json_put(&exporter->json, path[0]);
}

static void put_operator_policy(struct exporter *exporter, void *const path[])
{
    const struct policy *policy = path[1];
    open_item(exporter, path[0]);
    json_put_text(&exporter->json, "component", "operator_policy");
    json_put_string(&exporter->json, "name", policy->declared.name);
    json_put_opening(&exporter->json, "value", '{');
    policy_put_terms(&exporter->json, policy);
    put_bytes(&exporter->json, SLICE("}}"));
}

static void put_policy(struct exporter *exporter, void *const path[])
{
    const struct policy *policy = path[1];
    open_item(exporter, path[0]);
    json_put_string(&exporter->json, "name", policy->declared.name);
    policy_put_terms(&exporter->json, policy);
    put_u8(&exporter->json, '}');
}

static bool is_reserved(struct slice name)
{
    return slice_starts_with(name, SLICE("amq."));
}

static bool exports_queue(const struct exporter *exporter, const struct queue *queue)
{
    return queue->destination.id < exporter->first_new_id && !queue->owner &&
           !is_reserved(queue->name);
}

/* It names its type, or an import would give it the virtual host's default. */
static void put_queue(struct exporter *exporter, void *const path[])
{
    const struct queue *queue = path[1];
    struct buffer *json = &exporter->json;
    struct field type;
    if (!exports_queue(exporter, queue))
        return;
    open_item(exporter, path[0]);
    json_put_string(json, "name", queue->name);
    json_put_flag(json, "durable", queue->destination.is_durable);
    json_put_flag(json, "auto_delete", queue->is_auto_delete);
    struct buffer arguments = {0};
    put_bytes(&arguments, queue->arguments);
    if (!table_find(queue->arguments, SLICE("x-queue-type"), &type))
        table_put_string(&arguments, "x-queue-type", SLICE("classic"));
    json_put_table(json, "arguments", buffer_slice(&arguments));
    buffer_free(&arguments);
    put_u8(json, '}');
}

static void put_exchange(struct exporter *exporter, void *const path[])
{
    const struct exchange *exchange = path[1];
    if (exchange->destination.id >= exporter->first_new_id || is_reserved(exchange->name))
        return;
    open_item(exporter, path[0]);
    json_put_string(&exporter->json, "name", exchange->name);
    exchange_put_declaration(&exporter->json, exchange);
    put_u8(&exporter->json, '}');
}

static void put_binding(struct exporter *exporter, void *const path[])
{
    const struct binding *binding = path[2];
    struct destination *to = binding->destination;
    if (MAX(binding->source->destination.id, to->id) >= exporter->first_new_id ||
        (to->is_queue && !exports_queue(exporter, queue_of(to))))
        return;
    struct binding_request members = binding_describe(binding);
    open_item(exporter, path[0]);
    binding_put_members(&exporter->json, &members);
    put_u8(&exporter->json, '}');
}

/* One without a name goes on with the list before it. */
static const struct section {
    const char *name;
    walk_level *levels[WALK_DEPTH_MAX];
    void (*put)(struct exporter *exporter, void *const path[]);
    bool is_for_vhost_too;
} sections[] = {
    {"users", {walk_users}, put_user, false},
    {"vhosts", {walk_vhosts}, put_vhost, false},
    {"permissions", {walk_users}, put_permissions, false},
    {"topic_permissions", {walk_users}, put_topic_permissions, false},
    {"parameters", {walk_vhosts}, put_vhost_limits, true},
    {NULL, {walk_vhosts, walk_operator_policies}, put_operator_policy, true},
    {"policies", {walk_vhosts, walk_policies}, put_policy, true},
    {"queues", {walk_vhosts, walk_queues}, put_queue, true},
    {"exchanges", {walk_vhosts, walk_exchanges}, put_exchange, true},
    {"bindings", {walk_vhosts, walk_exchanges, walk_bindings}, put_binding, true},
};

static void begin_section(struct exporter *exporter, const struct section *section)
{
    struct slice vhost = buffer_slice(&exporter->vhost_name);
    bool is_pinned = exporter->vhost_id != 0 && walk_depth(section->levels) > 1;
    exporter->section = section;
    exporter->walk = walk_begin(exporter->admin, section->levels, &vhost, is_pinned);
    if (section->name)
        json_put_opening(&exporter->json, section->name, '[');
}

static bool covers(const struct exporter *exporter, const struct vhost *vhost)
{
    return exporter->vhost_id != 0 ? vhost->id == exporter->vhost_id
                                   : vhost->id < exporter->first_new_id;
}

/* Returns false at the end. */
static bool take_step(struct exporter *exporter)
{
    const struct section *section = exporter->section;
    void *path[WALK_DEPTH_MAX];
    if (walk_step(&exporter->walk, exporter->admin, path) &&
        (section->levels[0] != walk_vhosts || covers(exporter, path[0])))
        section->put(exporter, path);
    if (!exporter->walk.is_over)
        return true;
    bool is_last = ++section == sections + COUNT_OF(sections);
    if (is_last || section->name)
        put_u8(&exporter->json, ']');
    if (is_last)
        put_u8(&exporter->json, '}');
    else
        begin_section(exporter, section);
    return !is_last;
}

/* The last byte is held back, since it tells whether a comma must follow. */
static bool produce(struct http_stream *stream, const struct login *login, struct buffer *part)
{
    (void)login;
    struct exporter *exporter = CONTAINER_OF(stream, struct exporter, stream);
    struct pace pace = pace_begin(exporter->admin);
    bool has_more = true;
    while (has_more && exporter->json.size < PART_MAX_BYTES && pace_allows(&pace))
        has_more = take_step(exporter);
    put_bytes(part, slice_of(exporter->json.data, exporter->json.size - has_more));
    buffer_drop_front(&exporter->json, part->size);
    return has_more;
}

static void free_export(struct http_stream *stream)
{
    struct exporter *exporter = CONTAINER_OF(stream, struct exporter, stream);
    buffer_free(&exporter->vhost_name);
    buffer_free(&exporter->json);
    free(exporter);
}

static void put_head(struct buffer *json, const struct api_call *call)
{
    json_put_opening(json, NULL, '{');
    json_put_text(json, "rabbit_version", API_LEVEL);
    json_put_text(json, "rabbitmq_version", API_LEVEL);
    json_put_text(json, "product_name", "StoatMQ");
    json_put_text(json, "product_version", STOATMQ_VERSION);
    json_put_text(json, "rabbitmq_definition_format",
                  call->vhost ? "single_virtual_host" : "cluster");
    if (call->vhost) {
        json_put_string(json, "original_vhost_name", call->vhost->name);
        return;
    }
    cluster_name_json_put(json, "original_cluster_name", call->admin);
    json_put_opening(json, "global_parameters", '[');
    if (call->broker->registry.cluster_name.size > 0) {
        json_put_opening(json, NULL, '{');
        json_put_text(json, "name", "cluster_name");
        cluster_name_json_put(json, "value", call->admin);
        put_u8(json, '}');
    }
    put_u8(json, ']');
}

void definitions_export(struct api_call *call)
{
    struct exporter *exporter = memory_alloc(sizeof *exporter);
    *exporter = (struct exporter){
        .stream = {produce, free_export, HTTP_OK, "application/json", false},
        .admin = call->admin,
        .first_new_id = store_new_id(call->broker->store),
    };
    const struct section *first = sections;
    if (call->vhost) {
        exporter->vhost_id = call->vhost->id;
        put_bytes(&exporter->vhost_name, call->vhost->name);
        while (!first->is_for_vhost_too)
            first++;
    }
    put_head(&exporter->json, call);
    begin_section(exporter, first);
    http_advance(call->http, &exporter->stream);
}
