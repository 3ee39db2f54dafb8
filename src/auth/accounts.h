/* The users that were made through the management API, as they are in memory. broker/registry.h
 * keeps the store and the gate in step with them. */
#pragma once

#include "base/map.h"
#include "config/config.h"

#define GUEST_NAME "guest"

struct permission {
    struct permission_config config; /* its `vhost` is a name, and no pattern */
    uint64_t id;
};

/* What an account has in one virtual host. It is never empty. */
struct seat {
    char *vhost;
    struct permission *permission; /* may be NULL */
    struct map topics;             /* permissions, by exchange */
};

struct account {
    struct user_config config; /* without permissions */
    uint64_t id;
    struct map seats; /* by virtual host */
};

struct accounts {
    struct map by_name;
    size_t permission_count;
    bool is_guest_deleted;
};

/* No text here has a NUL. */
struct user_declaration {
    struct slice name;
    struct slice password_hash;
    struct slice tags; /* with commas between them */
};

struct permission_declaration {
    struct slice user;
    struct slice vhost;
    bool is_for_topics;
    struct slice exchange;
    struct slice patterns[RIGHT_COUNT];
};

static inline struct account *accounts_find(const struct accounts *accounts, struct slice name)
{
    return map_get(&accounts->by_name, name);
}

/* Each changes the one that exists, or makes one with an `id` of 0. */
struct account *accounts_put(struct accounts *accounts, const struct user_declaration *declaration);
struct permission *accounts_put_permission(struct accounts *accounts, struct account *account,
                                           const struct permission_declaration *declaration);
/* By the declaration's virtual host and exchange. NULL if there is none. */
struct permission *account_find_permission(const struct account *account,
                                           const struct permission_declaration *declaration);

void accounts_remove(struct accounts *accounts, struct account *account);
void accounts_remove_seat(struct accounts *accounts, struct account *account, struct seat *seat);
void accounts_remove_permission(struct accounts *accounts, struct account *account,
                                struct permission *permission);
void accounts_free(struct accounts *accounts);
