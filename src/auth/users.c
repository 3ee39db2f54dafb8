#include "auth/users.h"

#include <stdlib.h>

#include "base/memory.h"
#include "config/hash_form.h"

static const struct tag_config administrator = {(char *)"administrator"};
static const struct user_config guest = {
    .username = (char *)"guest",
    .password_hash = (char *)"",
    .tags = {(struct tag_config *)&administrator, 1},
};

static const struct user_config owner = {
    .username = (char *)"(owner)",
    .password_hash = (char *)"",
    .tags = {(struct tag_config *)&administrator, 1},
};

static struct user *new_user(const struct user_config *config)
{
    struct user *user = memory_alloc(sizeof *user);
    *user = (struct user){.config = config,
                          .name = slice_of_text(config->username),
                          .is_built_in = config == &guest || config == &owner};
    return user;
}

static struct user *add_user(struct users *users, const struct user_config *config)
{
    struct user *user = new_user(config);
    map_put(&users->by_name, user->name, user);
    if (hash_form_of(slice_of_text(config->password_hash)) == HASH_BCRYPT)
        users->decoy_hash = config->password_hash;
    return user;
}

static void add_missing(struct users *users, const struct user_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!users_find(users, slice_of_text(list->items[i].username)))
            add_user(users, &list->items[i]);
}

struct users *users_new(const struct config *config, const struct user_list *of_acl_file)
{
    struct users *users = memory_alloc(sizeof *users);
    *users =
        (struct users){.default_policy = config->acl.default_policy, .owner = new_user(&owner)};
    add_missing(users, of_acl_file);
    add_missing(users, &config->security.users);
    if (!config->security.replaces_guest)
        users->guest = add_user(users, &guest);
    if (config->security.anonymous_user)
        users->anonymous = users_find(users, slice_of_text(config->security.anonymous_user));
    return users;
}

static void free_user(struct user *user)
{
    map_for_each(struct grant, grant, &user->grants)
        grant_free(grant);
    map_free(&user->grants);
    free(user);
}

void users_free(struct users *users)
{
    map_for_each(struct user, user, &users->by_name)
        free_user(user);
    free_user(users->owner);
    map_free(&users->by_name);
    free(users);
}

const struct grant *users_grant(const struct users *users, struct user *user, struct slice vhost)
{
    struct grant *grant = map_get(&user->grants, vhost);
    if (!grant) {
        grant =
            grant_new(user->config, vhost, user->is_built_in ? ACL_ALLOW : users->default_policy);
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
