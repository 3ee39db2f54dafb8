#include "broker/registry.h"

#include "auth/gate.h"
#include "broker/definitions.h"
#include "broker/registry_format.h"

void registry_free(struct broker *broker)
{
    struct registry *registry = &broker->registry;
    timer_stop(&broker->timers, &registry->demolition);
    map_for_each(struct vhost, vhost, &registry->deleted_vhosts)
        vhost_free(vhost);
    map_free(&registry->deleted_vhosts);
    accounts_free(&registry->accounts);
    buffer_free(&registry->cluster_name);
}

static struct user *find_user(const struct broker *broker, struct slice name)
{
    return users_find(broker->registry.gate->users, name);
}

static void audit(const struct broker *broker, const char *event, struct slice user,
                  struct slice vhost, const char *text)
{
    logger_audit(broker->logger, LOGGER_INFO,
                 &(struct audit_event){.name = event, .user = user, .vhost = vhost}, "%s", text);
}

bool registry_may_change(const struct broker *broker, struct slice user, struct error *error)
{
    const struct user *found = find_user(broker, user);
    return !found || !found->setting ||
           error_set(error, "user '%.*s' is defined by the setting %s; change it there",
                     SLICE_ARGS(user), found->setting);
}

static bool check_room(const struct broker *broker, struct error *error)
{
    return store_has_room_for_definitions(broker->store) ||
           error_set(error, "the disk is full, and takes no more definitions");
}

static void store_permission(struct vhost *vhost, struct account *account,
                             const struct permission_declaration *declaration)
{
    registry_save_permission(
        vhost, account,
        accounts_put_permission(&vhost->broker->registry.accounts, account, declaration));
}

static void store_every_right(struct vhost *vhost, struct account *account)
{
    store_permission(
        vhost, account,
        &(struct permission_declaration){.vhost = vhost->name,
                                         .patterns = {SLICE(".*"), SLICE(".*"), SLICE(".*")}});
}

/* Guest is stored with its first change, and takes along the rights that it had. */
static struct account *open_account(struct broker *broker, const struct user *user)
{
    struct accounts *accounts = &broker->registry.accounts;
    if (user->account)
        return accounts_find(accounts, user->name);
    struct account *account =
        accounts_put(accounts, &(struct user_declaration){user->name, SLICE(GUEST_HASH),
                                                          SLICE("administrator")});
    registry_save_user(broker, account);
    map_for_each(struct vhost, vhost, &broker->vhosts)
        store_every_right(vhost, account);
    return account;
}

static bool check_new_user(const struct broker *broker, struct slice name, struct error *error)
{
    if (slice_equals(name, SLICE(OWNER_NAME)))
        return error_set(error, "the name " OWNER_NAME " is that of the local socket's user");
    if (slice_equals(name, SLICE(GUEST_NAME)) && !broker->registry.gate->users->allows_guest)
        return error_set(error, "user 'guest' can't be stored while security.users or "
                                "acl.file_path is set");
    return broker->registry.accounts.by_name.count < ACCOUNTS_MAX ||
           error_set(error, "the limit of %d stored users is reached", ACCOUNTS_MAX);
}

/* NULL if nothing differs. */
static const char *describe_change(const struct user *user,
                                   const struct user_declaration *declaration)
{
    struct buffer tags = {0};
    user_config_put_tags(&tags, user->config);
    bool has_same_tags = slice_equals(buffer_slice(&tags), declaration->tags);
    buffer_free(&tags);
    if (slice_equals(slice_of_text(user->config->password_hash), declaration->password_hash))
        return has_same_tags ? NULL : "the user's tags have changed";
    return has_same_tags ? "the user's password has changed"
                         : "the user's password and tags have changed";
}

bool registry_set_user(struct broker *broker, const struct user_declaration *declaration,
                       struct error *error)
{
    if (!registry_may_change(broker, declaration->name, error))
        return false;
    const struct user *user = find_user(broker, declaration->name);
    const char *change = user ? describe_change(user, declaration) : "the user is added";
    if (!change)
        return true;
    if ((!user && !check_new_user(broker, declaration->name, error)) || !check_room(broker, error))
        return false;

    store_group_begin(broker->store, 0);
    if (user)
        open_account(broker, user);
    struct account *account = accounts_put(&broker->registry.accounts, declaration);
    registry_save_user(broker, account);
    store_group_end(broker->store);
    audit(broker, user ? "user_changed" : "user_added", declaration->name, SLICE(""), change);
    gate_put_account(broker->registry.gate, account);
    return true;
}

static void erase_seat(struct broker *broker, const struct seat *seat)
{
    if (seat->permission)
        definitions_erase(broker, seat->permission->id);
    map_for_each(struct permission, permission, &seat->topics)
        definitions_erase(broker, permission->id);
}

bool registry_delete_user(struct broker *broker, struct slice name, struct error *error)
{
    struct accounts *accounts = &broker->registry.accounts;
    struct user *user = find_user(broker, name);
    if (!user || !registry_may_change(broker, name, error))
        return !user;

    struct account *account = accounts_find(accounts, name);
    store_group_begin(broker->store, 0);
    if (user->is_built_in && !accounts->is_guest_deleted)
        registry_save_guest_deletion(broker);
    accounts->is_guest_deleted |= user->is_built_in;
    if (account) {
        map_for_each(struct seat, seat, &account->seats)
            erase_seat(broker, seat);
        definitions_erase(broker, account->id);
    }
    store_group_end(broker->store);
    audit(broker, "user_removed", name, SLICE(""), "the user is removed");
    gate_remove_user(broker->registry.gate, user);
    if (account)
        accounts_remove(accounts, account);
    return true;
}

static bool check_parties(const struct broker *broker,
                          const struct permission_declaration *declaration, struct error *error)
{
    if (!vhost_find(broker, declaration->vhost))
        return error_set(error, "there is no vhost '%.*s'", SLICE_ARGS(declaration->vhost));
    if (!find_user(broker, declaration->user))
        return error_set(error, "there is no user '%.*s'", SLICE_ARGS(declaration->user));
    return registry_may_change(broker, declaration->user, error);
}

static bool has_already(const struct user *user, const struct permission_declaration *declaration)
{
    const struct permission *stored =
        user->account ? account_find_permission(user->account, declaration) : NULL;
    bool has = stored || (!user->account && !declaration->is_for_topics);
    for (size_t i = 0; has && i < RIGHT_COUNT; i++)
        has = slice_equals(declaration->patterns[i],
                           stored ? slice_of_text(stored->config.patterns[i]) : SLICE(".*"));
    return has;
}

static bool check_permission_limits(const struct accounts *accounts, const struct account *account,
                                    const struct permission_declaration *declaration,
                                    struct error *error)
{
    if (!account || account_find_permission(account, declaration))
        return true;
    const struct seat *seat = map_get(&account->seats, declaration->vhost);
    if (declaration->is_for_topics && seat && seat->topics.count >= TOPIC_PERMISSIONS_MAX)
        return error_set(error, "a user may have %d topic permissions in a vhost",
                         TOPIC_PERMISSIONS_MAX);
    return accounts->permission_count < PERMISSIONS_MAX ||
           error_set(error, "the limit of %d stored permissions is reached", PERMISSIONS_MAX);
}

static void announce_permissions(struct broker *broker, const struct account *account,
                                 struct slice vhost)
{
    audit(broker, "user_changed", slice_of_text(account->config.username), vhost,
          "the user's permissions have changed");
    gate_put_account(broker->registry.gate, account);
}

bool registry_set_permission(struct broker *broker,
                             const struct permission_declaration *declaration, struct error *error)
{
    if (!check_parties(broker, declaration, error))
        return false;
    const struct user *user = find_user(broker, declaration->user);
    if (has_already(user, declaration))
        return true;
    if (!check_permission_limits(&broker->registry.accounts, user->account, declaration, error) ||
        !check_room(broker, error))
        return false;

    store_group_begin(broker->store, 0);
    struct account *account = open_account(broker, user);
    store_permission(vhost_find(broker, declaration->vhost), account, declaration);
    store_group_end(broker->store);
    announce_permissions(broker, account, declaration->vhost);
    return true;
}

static struct permission *find_doomed(const struct account *account,
                                      const struct permission_declaration *declaration)
{
    if (!declaration->is_for_topics || declaration->exchange.data)
        return account_find_permission(account, declaration);
    const struct seat *seat = map_get(&account->seats, declaration->vhost);
    return seat ? map_next(&seat->topics, &(size_t){0}) : NULL;
}

bool registry_delete_permission(struct broker *broker,
                                const struct permission_declaration *declaration,
                                struct error *error)
{
    if (!check_parties(broker, declaration, error))
        return false;
    const struct user *user = find_user(broker, declaration->user);
    if (user->account ? !find_doomed(user->account, declaration) : declaration->is_for_topics)
        return true;

    store_group_begin(broker->store, 0);
    struct account *account = open_account(broker, user);
    for (struct permission *doomed; (doomed = find_doomed(account, declaration));) {
        definitions_erase(broker, doomed->id);
        accounts_remove_permission(&broker->registry.accounts, account, doomed);
    }
    store_group_end(broker->store);
    announce_permissions(broker, account, declaration->vhost);
    return true;
}

void registry_erase_seats(struct vhost *vhost)
{
    struct accounts *accounts = &vhost->broker->registry.accounts;
    map_for_each(struct account, account, &accounts->by_name) {
        struct seat *seat = map_get(&account->seats, vhost->name);
        if (!seat)
            continue;
        erase_seat(vhost->broker, seat);
        accounts_remove_seat(accounts, account, seat);
    }
}

static bool same_traits(const struct vhost_traits *a, const struct vhost_traits *b)
{
    return slice_equals(a->description, b->description) && slice_equals(a->tags, b->tags) &&
           slice_equals(a->default_queue_type, b->default_queue_type) &&
           a->is_protected == b->is_protected &&
           memcmp(a->limits, b->limits, sizeof a->limits) == 0;
}

bool registry_set_vhost(struct broker *broker, struct slice name, const struct vhost_traits *traits,
                        struct slice creator, struct error *error)
{
    struct vhost *vhost = vhost_find(broker, name);
    if (vhost && same_traits(&vhost->traits, traits))
        return true;
    if (!vhost && broker->vhosts.count >= VHOSTS_MAX)
        return error_set(error, "the limit of %d vhosts is reached", VHOSTS_MAX);
    if (!check_room(broker, error))
        return false;

    /* Nobody has a grant for a new one yet, so the gate need not hear of it. */
    const struct user *user = vhost ? NULL : find_user(broker, creator);
    store_group_begin(broker->store, 0);
    vhost = vhost_declare(broker, name);
    if (user && user->account)
        store_every_right(vhost, open_account(broker, user));
    if (!same_traits(&vhost->traits, traits)) {
        vhost_set_traits(vhost, traits);
        registry_save_traits(vhost);
    }
    store_group_end(broker->store);
    return true;
}

bool registry_set_cluster_name(struct broker *broker, struct slice name, struct error *error)
{
    struct buffer *stored = &broker->registry.cluster_name;
    if (slice_equals(buffer_slice(stored), name))
        return true;
    if (!check_room(broker, error))
        return false;
    stored->size = 0;
    put_bytes(stored, name);
    registry_save_cluster_name(broker);
    return true;
}

struct slice registry_cluster_name(const struct broker *broker)
{
    const struct buffer *stored = &broker->registry.cluster_name;
    return stored->size > 0 ? buffer_slice(stored) : slice_of_text(broker->node_name);
}
