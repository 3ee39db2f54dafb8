#include "broker/registry_format.h"

#include "broker/definitions.h"
#include "broker/demolition.h"
#include "config/hash_form.h"

#define CLUSTER_NAME SLICE("cluster_name")
#define GUEST_DELETED SLICE("guest_deleted")

enum {
    FLAG_PROTECTED = 1
};

static void save(struct broker *broker, uint64_t *id, enum definition_kind kind,
                 struct buffer *fields)
{
    if (*id == 0)
        *id = store_new_id(broker->store);
    definitions_save(broker, *id, kind, fields);
}

static struct slice read_text(struct reader *fields)
{
    struct slice text = read_var_string(fields);
    if (slice_has_byte(text, '\0'))
        reader_fail(fields);
    return text;
}

void registry_save_user(struct broker *broker, struct account *account)
{
    struct buffer fields = {0};
    struct buffer tags = {0};
    user_config_put_tags(&tags, &account->config);
    put_var_string(&fields, slice_of_text(account->config.username));
    put_var_string(&fields, slice_of_text(account->config.password_hash));
    put_var_string(&fields, buffer_slice(&tags));
    buffer_free(&tags);
    save(broker, &account->id, DEFINITION_USER, &fields);
}

bool registry_load_user(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct accounts *accounts = &loading->broker->registry.accounts;
    struct user_declaration declaration = {.name = read_text(fields)};
    declaration.password_hash = read_text(fields);
    declaration.tags = read_text(fields);
    if (!reader_is_done(fields) || declaration.name.size == 0 ||
        hash_form_of(declaration.password_hash) == HASH_INVALID ||
        accounts_find(accounts, declaration.name))
        return false;
    struct account *account = accounts_put(accounts, &declaration);
    account->id = id;
    map_put(&loading->accounts, map_key_of_id(&account->id), account);
    return true;
}

void registry_save_permission(const struct vhost *vhost, const struct account *account,
                              struct permission *permission)
{
    const char *exchange = permission->config.exchange;
    char *const *patterns = permission->config.patterns;
    struct buffer fields = {0};
    put_varint(&fields, account->id);
    put_varint(&fields, vhost->id);
    put_var_string(&fields, slice_of_text(exchange ? exchange : patterns[RIGHT_CONFIGURE]));
    put_var_string(&fields, slice_of_text(patterns[RIGHT_WRITE]));
    put_var_string(&fields, slice_of_text(patterns[RIGHT_READ]));
    save(vhost->broker, &permission->id,
         exchange ? DEFINITION_TOPIC_PERMISSION : DEFINITION_PERMISSION, &fields);
}

static bool load_permission(struct loading *loading, uint64_t id, struct reader *fields,
                            bool is_for_topics)
{
    struct account *account = read_reference(fields, &loading->accounts);
    const struct vhost *vhost = read_reference(fields, &loading->vhosts);
    struct permission_declaration declaration = {.is_for_topics = is_for_topics};
    *(is_for_topics ? &declaration.exchange : &declaration.patterns[RIGHT_CONFIGURE]) =
        read_text(fields);
    declaration.patterns[RIGHT_WRITE] = read_text(fields);
    declaration.patterns[RIGHT_READ] = read_text(fields);
    if (!account || !vhost || !reader_is_done(fields))
        return false;
    declaration.vhost = vhost->name;
    if (vhost_find(loading->broker, vhost->name) != vhost || slice_has_byte(vhost->name, '\0') ||
        account_find_permission(account, &declaration))
        return false;
    accounts_put_permission(&loading->broker->registry.accounts, account, &declaration)->id = id;
    return true;
}

bool registry_load_permission(struct loading *loading, uint64_t id, struct reader *fields)
{
    return load_permission(loading, id, fields, false);
}

bool registry_load_topic_permission(struct loading *loading, uint64_t id, struct reader *fields)
{
    return load_permission(loading, id, fields, true);
}

void registry_save_traits(struct vhost *vhost)
{
    const struct vhost_traits *traits = &vhost->traits;
    struct buffer fields = {0};
    put_varint(&fields, vhost->id);
    put_varint(&fields, traits->is_protected ? FLAG_PROTECTED : 0);
    put_varint(&fields, traits->limits[VHOST_MAX_CONNECTIONS]);
    put_varint(&fields, traits->limits[VHOST_MAX_QUEUES]);
    put_var_string(&fields, traits->description);
    put_var_string(&fields, traits->tags);
    put_var_string(&fields, traits->default_queue_type);
    save(vhost->broker, &vhost->traits_id, DEFINITION_VHOST_TRAITS, &fields);
}

bool registry_load_traits(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct vhost *vhost = read_reference(fields, &loading->vhosts);
    uint64_t flags = read_varint(fields);
    struct vhost_traits traits = {.is_protected = flags & FLAG_PROTECTED};
    traits.limits[VHOST_MAX_CONNECTIONS] = read_varint(fields);
    traits.limits[VHOST_MAX_QUEUES] = read_varint(fields);
    traits.description = read_var_string(fields);
    traits.tags = read_var_string(fields);
    traits.default_queue_type = read_var_string(fields);
    if (!vhost || vhost->traits_id != 0 || flags > FLAG_PROTECTED || !reader_is_done(fields) ||
        traits.default_queue_type.size == 0)
        return false;
    vhost_set_traits(vhost, &traits);
    vhost->traits_id = id;
    return true;
}

void registry_save_deleted_vhost(const struct vhost *vhost)
{
    struct buffer fields = {0};
    put_var_string(&fields, vhost->name);
    definitions_save(vhost->broker, vhost->id, DEFINITION_DELETED_VHOST, &fields);
}

bool registry_load_deleted_vhost(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct slice name = read_var_string(fields);
    if (!reader_is_done(fields))
        return false;
    struct vhost *vhost = vhost_new_hidden(loading->broker, id, name);
    map_put(&loading->vhosts, map_key_of_id(&vhost->id), vhost);
    demolition_resume(vhost);
    return true;
}

static void save_parameter(struct broker *broker, uint64_t *id, struct slice name,
                           struct slice value)
{
    struct buffer fields = {0};
    put_var_string(&fields, name);
    put_var_string(&fields, value);
    save(broker, id, DEFINITION_PARAMETER, &fields);
}

void registry_save_cluster_name(struct broker *broker)
{
    struct registry *registry = &broker->registry;
    save_parameter(broker, &registry->cluster_name_id, CLUSTER_NAME,
                   buffer_slice(&registry->cluster_name));
}

void registry_save_guest_deletion(struct broker *broker)
{
    save_parameter(broker, &(uint64_t){0}, GUEST_DELETED, SLICE(""));
}

bool registry_load_parameter(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct registry *registry = &loading->broker->registry;
    struct slice name = read_var_string(fields);
    struct slice value = read_var_string(fields);
    if (slice_equals(name, GUEST_DELETED)) {
        registry->accounts.is_guest_deleted = true;
    } else if (slice_equals(name, CLUSTER_NAME) && registry->cluster_name_id == 0) {
        put_bytes(&registry->cluster_name, value);
        registry->cluster_name_id = id;
    } else {
        return false;
    }
    return reader_is_done(fields);
}
