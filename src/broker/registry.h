/* What an administrator keeps in the store beside the virtual hosts: users, their permissions and
 * the cluster's name. A change applies to open connections at once, and moves
 * `broker->definitions_position`. A failure changes nothing. */
#pragma once

#include "auth/accounts.h"
#include "base/error.h"
#include "base/timer.h"

struct broker;
struct vhost;

enum {
    ACCOUNTS_MAX = 10000,
    PERMISSIONS_MAX = 100000,     /* of both kinds, of all accounts */
    TOPIC_PERMISSIONS_MAX = 1000, /* of one account in one virtual host */
};

/* All zeros is an empty one. */
struct registry {
    struct gate *gate; /* set it before any change */
    struct accounts accounts;
    struct buffer cluster_name; /* empty until one is set */
    uint64_t cluster_name_id;
    struct map deleted_vhosts; /* by id; see demolition.h */
    struct timer demolition;
};

/* Changes nothing that is durable. */
void registry_free(struct broker *broker);

/* Fails for a name that belongs to the settings. All that change a user ask this. */
bool registry_may_change(const struct broker *broker, struct slice user, struct error *error);
bool registry_check_room(const struct broker *broker, struct error *error);

bool registry_set_user(struct broker *broker, const struct user_declaration *declaration,
                       struct error *error);
/* One that doesn't exist counts as deleted. */
bool registry_delete_user(struct broker *broker, struct slice name, struct error *error);

bool registry_set_permission(struct broker *broker,
                             const struct permission_declaration *declaration, struct error *error);
/* It has no patterns. An `exchange` without data stands for all. */
bool registry_delete_permission(struct broker *broker,
                                const struct permission_declaration *declaration,
                                struct error *error);
/* Gives a stored user every right there. Others have what the settings say. */
void registry_welcome(struct vhost *vhost, struct slice user);
/* Erases all permissions there. It leaves the gate to the caller. */
void registry_erase_seats(struct vhost *vhost);

bool registry_set_cluster_name(struct broker *broker, struct slice name, struct error *error);
