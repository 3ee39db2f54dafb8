#include "admin/import_kinds.h"

#include <stdarg.h>
#include <stdio.h>

#include "admin/accounts.h"
#include "admin/bindings.h"
#include "admin/exchanges.h"
#include "admin/policies.h"
#include "broker/arguments.h"

void shortfalls_add(struct shortfalls *shortfalls, const char *format, ...)
{
    if (++shortfalls->count > SHORTFALLS_MAX)
        return;
    char text[2 * ERROR_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_put_text(&shortfalls->json, NULL, text);
}

/* Empty unless it is a name. */
static struct slice name_at(json_t *object, const char *member)
{
    return fields_text(&(struct fields){.object = object}, member, "", UINT8_MAX);
}

static void report(const struct import_item *item, const char *outcome, const char *reason)
{
    static const struct {
        const char *member;
        const char *lead;
    } traits[] = {{"name", ""},          {"user", "of user "},   {"component", "of component "},
                  {"source", "from "},   {"destination", "to "}, {"exchange", "for exchange "},
                  {"vhost", "in vhost "}};
    struct buffer subject = {0};
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (json_object_get(item->object, traits[i].member))
            buffer_printf(&subject, " %s'%.*s'", traits[i].lead,
                          SLICE_ARGS(name_at(item->object, traits[i].member)));
    shortfalls_add(item->shortfalls, "%s%.*s %s: %s", item->kind->noun,
                   SLICE_ARGS(buffer_slice(&subject)), outcome, reason);
    buffer_free(&subject);
}

/* Accepts NULL. Always true. */
static bool report_unheeded(const struct import_item *item, const char *reason)
{
    if (reason)
        report(item, "is applied in part", reason);
    return true;
}

void import_item_apply(const struct import_item *item)
{
    struct error error;
    const struct import_kind *kind = item->kind;
    if (item->is_dry_run ? kind->foresee && !kind->foresee(item, &error)
                         : !kind->apply(item, &error))
        report(item, "is left out", error.message);
}

/* Accounts */

/* export.c keeps a bcrypt hash out of RabbitMQ's sight. */
static bool check_user(json_t *object, struct error *error)
{
    json_t *hash = json_object_get(object, "bcrypt_hash");
    if (hash && name_at(object, "password_hash").size == 0) {
        json_object_set(object, "password_hash", hash);
        json_object_del(object, "hashing_algorithm");
    }
    return user_json_check(object, error) && user_json_hash_password(object, error);
}

static bool foresee_user(const struct import_item *item, struct error *error)
{
    (void)error;
    return report_unheeded(item, user_json_find_unheeded(item->object));
}

static bool apply_user(const struct import_item *item, struct error *error)
{
    return user_json_apply(item->admin, item->object, error) && foresee_user(item, error);
}

static bool foresee_vhost(const struct import_item *item, struct error *error)
{
    (void)error;
    return report_unheeded(item, vhost_json_find_unheeded(item->object));
}

static bool apply_vhost(const struct import_item *item, struct error *error)
{
    return vhost_json_apply(item->admin, item->object, item->caller, error) &&
           foresee_vhost(item, error);
}

static bool apply_permission(const struct import_item *item, struct error *error)
{
    return permission_json_apply(item->admin, item->object, error);
}

static bool apply_topic_permission(const struct import_item *item, struct error *error)
{
    return topic_permission_json_apply(item->admin, item->object, error);
}

static bool apply_vhost_limits(const struct import_item *item, struct error *error)
{
    return vhost_limits_json_apply(item->admin, item->object, error);
}

static bool check_cluster_name(json_t *object, struct error *error)
{
    return cluster_name_json_check(json_object_get(object, "value"), error);
}

static bool apply_cluster_name(const struct import_item *item, struct error *error)
{
    return cluster_name_json_apply(item->admin, json_object_get(item->object, "value"), error);
}

/* What is in a virtual host. Each is read twice: to check it, and to apply it. */

struct reading {
    struct fields fields;
    struct buffer table;
};

static struct reading begin_reading(json_t *object)
{
    struct reading reading = {.fields.object = object};
    fields_text(&reading.fields, "vhost", NULL, UINT8_MAX);
    return reading;
}

static bool end_reading(struct reading *reading, struct error *error)
{
    buffer_free(&reading->table);
    return fields_end(&reading->fields, error);
}

/* An administrator needs no permissions for this. */
static bool enter(const struct import_item *item, struct client *client, struct error *error)
{
    struct vhost *vhost = vhost_find(item->admin->broker, name_at(item->object, "vhost"));
    if (vhost)
        client_init(client, vhost, &login_of_broker);
    return vhost || error_set(error, "there is no such virtual host");
}

static struct policy_declaration read_policy(struct reading *reading, bool is_operator)
{
    struct fields *fields = &reading->fields;
    struct policy_declaration policy = {.is_operator = is_operator};
    policy.name = fields_text(fields, "name", NULL, UINT8_MAX);
    if (is_operator)
        fields->object = json_object_get(fields->object, "value");
    policy_read(fields, &policy, &reading->table);
    return policy;
}

static bool check_policy(json_t *object, struct error *error)
{
    struct reading reading = begin_reading(object);
    read_policy(&reading, false);
    return end_reading(&reading, error);
}

static bool check_operator_policy(json_t *object, struct error *error)
{
    struct reading reading = begin_reading(object);
    read_policy(&reading, true);
    return end_reading(&reading, error);
}

/* A key for mirroring or federation must not cost a queue its limits. */
static void keep_known_keys(const struct import_item *item, struct policy_declaration *policy,
                            struct buffer *known)
{
    struct reader entries = reader_of(policy->definition);
    struct slice key;
    struct error error;
    for (struct field field; table_next(&entries, &key, &field);) {
        if (policy_check_entry(policy->is_operator, key, field, &error))
            table_put_field(known, key, field);
        else
            report(item, "loses a key", error.message);
    }
    policy->definition = buffer_slice(known);
}

static bool apply_policy(const struct import_item *item, struct error *error)
{
    struct client client;
    struct buffer known = {0};
    struct reading reading = begin_reading(item->object);
    struct policy_declaration policy =
        read_policy(&reading, item->kind->check == check_operator_policy);
    keep_known_keys(item, &policy, &known);
    bool ok = item->is_dry_run ||
              (enter(item, &client, error) && policy_set(client.vhost, &policy, error));
    buffer_free(&known);
    return end_reading(&reading, error) && ok;
}

/* It costs only its item, and not the file: an export may have such a name. */
static bool check_name(const struct import_item *item, struct error *error)
{
    struct fields fields = {.object = item->object};
    fields_check_name(&fields, name_at(item->object, "name"));
    return fields_end(&fields, error);
}

static struct exchange_declaration read_exchange(struct reading *reading)
{
    struct exchange_declaration exchange = {.is_durable = true};
    exchange.name = fields_text(&reading->fields, "name", NULL, UINT8_MAX);
    exchange_read(&reading->fields, &exchange, &reading->table);
    return exchange;
}

static bool check_exchange(json_t *object, struct error *error)
{
    struct reading reading = begin_reading(object);
    read_exchange(&reading);
    return end_reading(&reading, error);
}

static bool foresee_exchange(const struct import_item *item, struct error *error)
{
    struct slice type = name_at(item->object, "type");
    return check_name(item, error) &&
           (type.size == 0 || exchange_type_find(type) ||
            error_set(error, "unknown exchange type '%.*s'", SLICE_ARGS(type)));
}

static bool apply_exchange(const struct import_item *item, struct error *error)
{
    struct client client;
    struct reading reading = begin_reading(item->object);
    struct exchange_declaration exchange = read_exchange(&reading);
    bool ok = check_name(item, error) && enter(item, &client, error) &&
              client_declare_exchange(&client, &exchange, error);
    return end_reading(&reading, error) && ok;
}

static struct queue_declaration read_queue(struct reading *reading)
{
    struct fields *fields = &reading->fields;
    struct queue_declaration queue = {.name = fields_text(fields, "name", NULL, UINT8_MAX)};
    if (queue.name.size == 0)
        fields_fail(fields, "'name' is empty");
    queue.is_durable = fields_flag(fields, "durable", true);
    queue.is_auto_delete = fields_flag(fields, "auto_delete", false);
    fields_table(fields, "arguments", &reading->table);
    queue.arguments = buffer_slice(&reading->table);
    return queue;
}

static bool check_queue(json_t *object, struct error *error)
{
    struct reading reading = begin_reading(object);
    read_queue(&reading);
    return end_reading(&reading, error);
}

static bool foresee_queue(const struct import_item *item, struct error *error)
{
    struct reading reading = begin_reading(item->object);
    struct queue_declaration queue = read_queue(&reading);
    struct subject subject = {arguments_queue_scope(queue.arguments), queue.name,
                              &(struct vhost){.name = name_at(item->object, "vhost")}};
    bool ok = check_name(item, error) && client_check_unreserved("queue", queue.name, error) &&
              arguments_check(&subject, queue.arguments, error);
    return end_reading(&reading, error) && ok;
}

static bool apply_queue(const struct import_item *item, struct error *error)
{
    struct client client;
    struct reading reading = begin_reading(item->object);
    struct queue_declaration queue = read_queue(&reading);
    bool ok = check_name(item, error) && enter(item, &client, error) &&
              client_declare_queue(&client, queue, error);
    return end_reading(&reading, error) && ok;
}

static struct binding_request read_binding(struct reading *reading)
{
    struct fields *fields = &reading->fields;
    struct binding_request binding = {.source = fields_text(fields, "source", NULL, UINT8_MAX)};
    binding.destination = fields_text(fields, "destination", NULL, UINT8_MAX);
    struct slice type = fields_text(fields, "destination_type", NULL, UINT8_MAX);
    binding.leads_to_queue = slice_equals(type, SLICE("queue"));
    if (!binding.leads_to_queue && !slice_equals(type, SLICE("exchange")))
        fields_fail(fields, "'destination_type' must be queue or exchange");
    binding_read(fields, &binding, &reading->table);
    return binding;
}

static bool check_binding(json_t *object, struct error *error)
{
    struct reading reading = begin_reading(object);
    read_binding(&reading);
    return end_reading(&reading, error);
}

static bool apply_binding(const struct import_item *item, struct error *error)
{
    struct client client;
    struct reading reading = begin_reading(item->object);
    struct binding_request binding = read_binding(&reading);
    bool ok = enter(item, &client, error) && client_bind(&client, &binding, error);
    return end_reading(&reading, error) && ok;
}

/* Parameters of RabbitMQ's plugins */

static bool check_parameter(json_t *object, struct error *error)
{
    struct reading reading = {.fields.object = object};
    fields_text(&reading.fields, "name", NULL, SIZE_MAX);
    return end_reading(&reading, error);
}

static bool refuse_parameter(const struct import_item *item, struct error *error)
{
    (void)item;
    return error_set(error, "StoatMQ has only the components operator_policy and vhost-limits");
}

/* RabbitMQ makes up some by itself, which nobody will miss. */
static bool refuse_global_parameter(const struct import_item *item, struct error *error)
{
    const json_t *value = json_object_get(item->object, "value");
    bool is_empty = json_is_array(value) ? json_array_size(value) == 0
                                         : json_is_object(value) && json_object_size(value) == 0;
    return is_empty || slice_equals(name_at(item->object, "name"), SLICE("internal_cluster_id")) ||
           error_set(error, "StoatMQ has only cluster_name");
}

/* Policies come before queues, which spares a pass over those. Limits come after them, since a
 * virtual host may have had more queues than its limit now lets in. */
/* clang-format off */
const struct import_kind import_kinds[] = {
    {"users", "user", check_user, apply_user, .foresee = foresee_user},
    {"vhosts", "vhost", vhost_json_check, apply_vhost, .foresee = foresee_vhost},
    {"permissions", "permission", permission_json_check, .apply = apply_permission},
    {"topic_permissions", "topic permission", topic_permission_json_check,
     .apply = apply_topic_permission},
    {"global_parameters", "global parameter", check_cluster_name, apply_cluster_name,
     .member = "name", .value = "cluster_name"},
    {"global_parameters", "global parameter", check_parameter, refuse_global_parameter,
     .foresee = refuse_global_parameter},
    {"policies", "policy", check_policy, apply_policy, apply_policy, .is_in_vhost = true},
    {"parameters", "parameter", check_operator_policy, apply_policy, apply_policy,
     .is_in_vhost = true, .member = "component", .value = "operator_policy"},
    {"exchanges", "exchange", check_exchange, apply_exchange, foresee_exchange, .is_in_vhost = true,
     .is_quick = true},
    {"queues", "queue", check_queue, apply_queue, foresee_queue, .is_in_vhost = true,
     .is_quick = true},
    {"bindings", "binding", check_binding, apply_binding, .is_in_vhost = true, .is_quick = true},
    {"parameters", "parameter", vhost_limits_json_check, apply_vhost_limits, .is_in_vhost = true,
     .member = "component", .value = "vhost-limits"},
    {"parameters", "parameter", check_parameter, refuse_parameter, refuse_parameter,
     .is_in_vhost = true},
};
/* clang-format on */
