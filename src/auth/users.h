/* All users, as of one reading of the settings. A change makes a new set. */
#pragma once

#include "auth/grant.h"
#include "auth/password.h"
#include "base/map.h"

struct user {
    const struct user_config *config;
    struct slice name;
    bool is_built_in; /* the owner; or guest, with the password guest, while no users are configured
                       */
    struct password_token last_good; /* so that a client that comes again costs no hash */
    struct map grants;               /* by virtual host */
};

struct users {
    struct map by_name;
    enum acl_policy default_policy;
    struct user *owner; /* of the data directory. It has every right, and is not in `by_name`. */
    struct user *guest; /* each of these three may be NULL */
    struct user *anonymous;
    const char *decoy_hash; /* checked for unknown names, so that those take as long as others */
};

/* `config` and `of_acl_file` must outlive the set. */
struct users *users_new(const struct config *config, const struct user_list *of_acl_file);
void users_free(struct users *users);

static inline struct user *users_find(const struct users *users, struct slice name)
{
    return map_get(&users->by_name, name);
}

/* For a virtual host that exists. It lasts as long as the set. */
const struct grant *users_grant(const struct users *users, struct user *user, struct slice vhost);
/* Carries over what is known of passwords, and writes what has changed to the audit trail. */
void users_succeed(struct users *users, const struct users *earlier, const struct logger *logger);
