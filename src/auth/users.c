#include "auth/users.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "config/hash_form.h"

static const struct tag_config administrator = {(char *)"administrator"};
static const struct user_config guest = {
    .username = (char *)GUEST_NAME,
    .password_hash = (char *)GUEST_HASH,
    .tags = {(struct tag_config *)&administrator, 1},
};

static const struct user_config owner = {
    .username = (char *)OWNER_NAME,
    .password_hash = (char *)"",
    .tags = {(struct tag_config *)&administrator, 1},
};

static struct user *new_user(const struct user_config *config)
{
    struct user *user = memory_alloc(sizeof *user);
    *user = (struct user){.config = config,
                          .name = slice_of_text(config->username),
                          .is_built_in = config == &guest || config == &owner};
    list_init(&user->logins);
    return user;
}

static struct user *add_user(struct users *users, const struct user_config *config)
{
    struct user *user = new_user(config);
    map_put(&users->by_name, user->name, user);
    map_put(&users->unstored, user->name, user);
    if (users->anonymous_name && strcmp(users->anonymous_name, config->username) == 0)
        users->anonymous = user;
    return user;
}

static void note_hash(struct users *users, struct user *user)
{
    const char *hash = user->config->password_hash;
    bool is_slow = hash_form_of(slice_of_text(hash)) == HASH_BCRYPT;
    if (is_slow)
        snprintf(users->decoy_hash, sizeof users->decoy_hash, "%s", hash);
    if (user->is_built_in)
        users->guest = !is_slow && password_matches(hash, SLICE("guest")) ? user : NULL;
}

static void add_missing(struct users *users, const struct user_list *list, const char *setting)
{
    for (size_t i = 0; i < list->count; i++) {
        if (users_find(users, slice_of_text(list->items[i].username)))
            continue;
        struct user *user = add_user(users, &list->items[i]);
        user->setting = setting;
        note_hash(users, user);
    }
}

struct users *users_new(const struct config *config, const struct user_list *of_acl_file)
{
    struct users *users = memory_alloc(sizeof *users);
    *users = (struct users){.default_policy = config->acl.default_policy,
                            .allows_guest = !config->security.replaces_guest,
                            .anonymous_name = config->security.anonymous_user,
                            .owner = new_user(&owner)};
    add_missing(users, of_acl_file, "acl.file_path");
    add_missing(users, &config->security.users, "security.users");
    if (users->allows_guest)
        users->guest = add_user(users, &guest);
    return users;
}

struct user *users_put_account(struct users *users, const struct account *account)
{
    struct slice name = slice_of_text(account->config.username);
    struct user *user = users_find(users, name);
    bool is_guest = slice_equals(name, SLICE(GUEST_NAME));
    if ((user && user->setting) || (is_guest && !users->allows_guest))
        return NULL;
    if (!user)
        user = add_user(users, &account->config);
    if (!user->account)
        map_remove(&users->unstored, name);
    user->config = &account->config;
    user->account = account;
    user->is_built_in = is_guest;
    note_hash(users, user);
    return user;
}

void users_add_accounts(struct users *users, const struct accounts *accounts,
                        const struct logger *logger)
{
    struct user *deleted = accounts->is_guest_deleted ? users->guest : NULL;
    if (deleted) {
        users_remove(users, deleted);
        user_free(deleted);
    }
    map_for_each(struct account, account, &accounts->by_name)
        if (!users_put_account(users, account))
            log_warn(logger, "the settings hide the stored user '%s'", account->config.username);
}

void users_remove(struct users *users, struct user *user)
{
    map_remove(&users->by_name, user->name);
    if (!user->account)
        map_remove(&users->unstored, user->name);
    if (users->guest == user)
        users->guest = NULL;
    if (users->anonymous == user)
        users->anonymous = NULL;
}

void user_free(struct user *user)
{
    map_for_each(struct grant, grant, &user->grants)
        grant_free(grant);
    map_free(&user->grants);
    free(user);
}

void users_free(struct users *users)
{
    map_for_each(struct user, user, &users->by_name)
        user_free(user);
    user_free(users->owner);
    map_free(&users->by_name);
    map_free(&users->unstored);
    free(users);
}

const struct grant *users_grant(const struct users *users, struct user *user, struct slice vhost)
{
    struct grant *grant = map_get(&user->grants, vhost);
    if (!grant) {
        grant = grant_new(user, vhost, users->default_policy);
        map_put(&user->grants, grant->vhost, grant);
    }
    return grant;
}

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool same_permissions(const struct permission_list *a, const struct permission_list *b)
{
    bool are_same = a->count == b->count;
    for (size_t i = 0; are_same && i < a->count; i++) {
        are_same = same_text(a->items[i].vhost, b->items[i].vhost) &&
                   same_text(a->items[i].exchange, b->items[i].exchange);
        for (size_t right = 0; right < RIGHT_COUNT; right++)
            are_same &= same_text(a->items[i].patterns[right], b->items[i].patterns[right]);
    }
    return are_same;
}

static bool same_tags(const struct user_config *a, const struct user_config *b)
{
    bool are_same = a->tags.count == b->tags.count;
    for (size_t i = 0; are_same && i < a->tags.count; i++)
        are_same = same_text(a->tags.items[i].tag, b->tags.items[i].tag);
    return are_same;
}

static void audit(const struct logger *logger, const char *event, struct slice user,
                  const char *text)
{
    logger_audit(logger, LOGGER_INFO, &(struct audit_event){.name = event, .user = user}, "%s",
                 text);
}

static void audit_changes(const struct user *user, const struct user_config *earlier,
                          const struct logger *logger)
{
    const struct user_config *config = user->config;
    if (!same_text(config->password_hash, earlier->password_hash))
        audit(logger, "user_changed", user->name, "the user's password has changed");
    if (!same_tags(config, earlier))
        audit(logger, "user_changed", user->name, "the user's tags have changed");
    if (!same_permissions(&config->permissions, &earlier->permissions) ||
        !same_permissions(&config->topic_permissions, &earlier->topic_permissions))
        audit(logger, "user_changed", user->name, "the user's permissions have changed");
}

static struct slice name_of(const struct user *user)
{
    return user ? user->name : SLICE("");
}

void users_succeed(struct users *users, const struct users *earlier, const struct logger *logger)
{
    map_for_each(struct user, user, &earlier->by_name)
        if (!users_find(users, user->name))
            audit(logger, "user_removed", user->name, "the user is removed");
    map_for_each(struct user, user, &users->by_name) {
        const struct user *before = users_find(earlier, user->name);
        if (before) {
            user->last_good = before->last_good;
            audit_changes(user, before->config, logger);
        } else {
            audit(logger, "user_added", user->name, "the user is added");
        }
    }
    if (users->default_policy != earlier->default_policy)
        audit(logger, "acl_changed", SLICE(""),
              users->default_policy == ACL_ALLOW ? "acl.default_policy is now allow"
                                                 : "acl.default_policy is now deny");
    if (!slice_equals(name_of(users->anonymous), name_of(earlier->anonymous)))
        audit(logger, "acl_changed", name_of(users->anonymous), "the anonymous user has changed");
}
