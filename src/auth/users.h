/* All users: those of one reading of the settings, and the stored ones whose names those leave
 * free. A reload makes a new set. */
#pragma once

#include "auth/accounts.h"
#include "auth/grant.h"
#include "auth/password.h"
#include "base/list.h"

#define OWNER_NAME "(owner)"
/* The hash of guest's first password, which is "guest". */
#define GUEST_HASH "c3RvYb5FVY/l58rrVidaXuQzUg9TrSXbyoBAccAhpBWLYhzM"

struct user {
    const struct user_config *config;
    struct slice name;
    const char *setting;           /* the key that defines it, or NULL */
    const struct account *account; /* if it is stored */
    bool is_built_in; /* the owner; or guest, stored or not, while no users are configured */
    struct password_token last_good; /* so that a client that comes again costs no hash */
    struct map grants;               /* by virtual host */
    struct list logins;
};

struct users {
    struct map by_name;
    struct map unstored; /* those of them that have no account */
    enum acl_policy default_policy;
    bool allows_guest;
    const char *anonymous_name;
    struct user *owner; /* of the data directory. It has every right, and is not in `by_name`. */
    struct user *guest; /* while its password is guest. Each of these two may be NULL. */
    struct user *anonymous;
    char decoy_hash[64]; /* checked for unknown names, so that those take as long as others */
};

/* `config` and `of_acl_file` must outlive the set. */
struct users *users_new(const struct config *config, const struct user_list *of_acl_file);
void users_free(struct users *users);

static inline struct user *users_find(const struct users *users, struct slice name)
{
    return map_get(&users->by_name, name);
}

/* For a new set. It warns of the accounts that the settings hide. */
void users_add_accounts(struct users *users, const struct accounts *accounts,
                        const struct logger *logger);
/* For an account that is new or changed. NULL if the settings hide it. */
struct user *users_put_account(struct users *users, const struct account *account);
/* It is then the caller's. */
void users_remove(struct users *users, struct user *user);
void user_free(struct user *user);

/* For a virtual host that exists. It lasts until the user's logins are next reviewed. */
const struct grant *users_grant(const struct users *users, struct user *user, struct slice vhost);
/* Carries over what is known of passwords, and writes what has changed to the audit trail. */
void users_succeed(struct users *users, const struct users *earlier, const struct logger *logger);
