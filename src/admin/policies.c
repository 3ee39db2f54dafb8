#include "admin/policies.h"

#include "admin/endpoints.h"
#include "admin/listing.h"
#include "admin/table_json.h"
#include "broker/arguments.h"
#include "http/authorization.h"

const struct map *walk_policies(const void *parent)
{
    const struct vhost *vhost = parent;
    return &vhost->policies_by_name[false];
}

const struct map *walk_operator_policies(const void *parent)
{
    const struct vhost *vhost = parent;
    return &vhost->policies_by_name[true];
}

void policy_read(struct fields *fields, struct policy_declaration *declaration,
                 struct buffer *table)
{
    declaration->pattern = fields_text(fields, "pattern", NULL, SIZE_MAX);
    declaration->apply_to = fields_text(fields, "apply-to", "all", UINT8_MAX);
    declaration->priority = fields_integer(fields, "priority", 0, INT64_MIN, INT64_MAX);
    if (!fields_find(fields, "definition"))
        fields_fail(fields, "'definition' is missing");
    fields_table(fields, "definition", table);
    declaration->definition = buffer_slice(table);
}

void policy_put_terms(struct buffer *json, const struct policy *policy)
{
    json_put_string(json, "pattern", policy->declared.pattern);
    json_put_string(json, "apply-to", policy->declared.apply_to);
    json_put_table(json, "definition", policy->declared.definition);
    json_put_signed(json, "priority", policy->declared.priority);
}

/* The lower limit wins, where a negative one is none. Otherwise the operator does. */
static bool prevails(struct slice key, struct field ordinary, struct field operators)
{
    return ordinary.kind == FIELD_INTEGER && !slice_equals(key, SLICE("queue-version")) &&
           (uint64_t)field_integer(ordinary) < (uint64_t)field_integer(operators);
}

static void put_effective_definition(struct buffer *json, struct applied_policies applied)
{
    struct slice ordinary = applied.ordinary ? applied.ordinary->declared.definition : SLICE("");
    struct slice operators = applied.operators ? applied.operators->declared.definition : SLICE("");
    struct slice key;
    struct field field;
    struct field rival;
    json_put_opening(json, "effective_policy_definition", '{');
    for (struct reader entries = reader_of(ordinary); table_next(&entries, &key, &field);) {
        bool is_overruled = table_find(operators, key, &rival) && !prevails(key, field, rival);
        json_put_key(json, key);
        json_put_field(json, NULL, is_overruled ? rival : field);
    }
    for (struct reader entries = reader_of(operators); table_next(&entries, &key, &field);) {
        if (table_find(ordinary, key, &rival))
            continue;
        json_put_key(json, key);
        json_put_field(json, NULL, field);
    }
    put_u8(json, '}');
}

static void put_name(struct buffer *json, const char *member, const struct policy *policy)
{
    if (policy)
        json_put_string(json, member, policy->declared.name);
    else
        json_put_text(json, member, NULL);
}

void policies_put_applied(struct buffer *json, const struct queue *queue)
{
    struct applied_policies applied = {0};
    if (!is_reply_queue_name(queue->name))
        applied =
            policies_matching(queue->vhost, arguments_queue_scope(queue->arguments), queue->name);
    put_name(json, "policy", applied.ordinary);
    put_name(json, "operator_policy", applied.operators);
    put_effective_definition(json, applied);
}

static struct label label_of(void *const path[])
{
    const struct vhost *vhost = path[0];
    const struct policy *policy = path[1];
    return (struct label){vhost->name, policy->declared.name};
}

static void put_policy(struct buffer *json, void *const path[])
{
    struct label label = label_of(path);
    json_put_opening(json, NULL, '{');
    json_put_string(json, "vhost", label.vhost);
    json_put_string(json, "name", label.name);
    policy_put_terms(json, path[1]);
    put_u8(json, '}');
}

static bool is_for_operators(const struct api_call *call)
{
    return slice_starts_with(slice_of_text(call->entrance->endpoint->path),
                             SLICE("/api/operator-policies"));
}

static void list_policies(struct api_call *call)
{
    static const struct collection kinds[] = {
        {{walk_vhosts, walk_policies}, .label = label_of, .put = put_policy},
        {{walk_vhosts, walk_operator_policies}, .label = label_of, .put = put_policy},
    };
    listing_answer_with(call, &kinds[is_for_operators(call)]);
}

/* A policymaker who is also a monitor sees into every virtual host, and rules only in its own. */
static bool admit(struct api_call *call)
{
    if (http_has_access(call->login, HTTP_FOR_ADMINISTRATORS) ||
        api_may_enter(call->login, call->vhost))
        return true;
    api_refuse(call, HTTP_UNAUTHORIZED, "User not authorised to access virtual host");
    return false;
}

static void show_policy(struct api_call *call)
{
    if (!admit(call))
        return;
    struct policy *policy = policy_find(call->vhost, is_for_operators(call), call->names[1]);
    if (!policy) {
        api_not_found(call);
        return;
    }
    struct buffer json = {0};
    put_policy(&json, (void *[]){call->vhost, policy});
    api_answer(call, &json);
}

/* The answer waits until every queue has its new terms. */
struct change {
    struct api_task task;
    bool is_new;
};

static void resume_change(struct api_task *task, struct api_call *call)
{
    if (policies_are_spreading(call->vhost))
        api_yield(call, task);
    else
        api_confirm_put(call, CONTAINER_OF(task, struct change, task)->is_new);
}

static void free_change(struct api_task *task)
{
    free(CONTAINER_OF(task, struct change, task));
}

static void confirm_change(struct api_call *call, bool is_new)
{
    if (!policies_are_spreading(call->vhost)) {
        api_confirm_put(call, is_new);
        return;
    }
    api_audit_start(call);
    struct change *change = memory_alloc(sizeof *change);
    *change = (struct change){{.resume = resume_change, .free = free_change}, is_new};
    api_task_init(&change->task, call);
    api_yield(call, &change->task);
}

static void set_policy(struct api_call *call)
{
    if (!admit(call))
        return;
    struct fields fields = {.object = call->body};
    struct buffer table = {0};
    struct policy_declaration declaration = {.is_operator = is_for_operators(call),
                                             .name = call->names[1]};
    policy_read(&fields, &declaration, &table);
    bool is_new = !policy_find(call->vhost, declaration.is_operator, declaration.name);
    if (!fields.failed && policy_set(call->vhost, &declaration, &fields.error))
        confirm_change(call, is_new);
    else
        api_refuse_for(call, &fields.error);
    buffer_free(&table);
}

static void delete_policy(struct api_call *call)
{
    if (!admit(call))
        return;
    if (policy_delete(call->vhost, is_for_operators(call), call->names[1]))
        confirm_change(call, false);
    else
        api_not_found(call);
}

const struct endpoint policies_endpoints[] = {
    {"GET", "/api/policies", list_policies, HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/policies/{vhost}", list_policies, HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/policies/{vhost}/{name}", show_policy, HTTP_FOR_POLICYMAKERS,
     .flags = ENDPOINT_OVERSEES},
    {"PUT", "/api/policies/{vhost}/{name}", set_policy, HTTP_FOR_POLICYMAKERS,
     .flags = ENDPOINT_OVERSEES | ENDPOINT_READS_JSON},
    {"DELETE", "/api/policies/{vhost}/{name}", delete_policy, HTTP_FOR_POLICYMAKERS,
     .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/operator-policies", list_policies, HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/operator-policies/{vhost}", list_policies, HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_OVERSEES},
    {"GET", "/api/operator-policies/{vhost}/{name}", show_policy, HTTP_FOR_ADMINISTRATORS,
     .flags = ENDPOINT_OVERSEES},
    {"PUT", "/api/operator-policies/{vhost}/{name}", set_policy, HTTP_FOR_ADMINISTRATORS,
     .flags = ENDPOINT_OVERSEES | ENDPOINT_READS_JSON},
    {"DELETE", "/api/operator-policies/{vhost}/{name}", delete_policy, HTTP_FOR_ADMINISTRATORS,
     .flags = ENDPOINT_OVERSEES},
    {0},
};
