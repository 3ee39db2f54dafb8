/* What an administrator keeps in the store beside the virtual hosts: users, their permissions and
 * the cluster's name. A change applies to open connections at once, and moves
 * `broker->definitions_position`. A failure changes nothing. */
#pragma once

#include "auth/accounts.h"
#include "base/error.h"
#include "base/timer.h"

struct broker;
struct vhost;
struct vhost_traits;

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
    size_t demolition_cursor;
};

/* Changes nothing that is durable. */
void registry_free(struct broker *broker);

/* Fails for a name that belongs to the settings. All that change a user ask this. */
bool registry_may_change(const struct broker *broker, struct slice user, struct error *error);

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
/* Makes it if need be. A stored user who does that gets every right there, as in RabbitMQ. */
bool registry_set_vhost(struct broker *broker, struct slice name, const struct vhost_traits *traits,
                        struct slice creator, struct error *error);
/* Erases all permissions there. It leaves the gate to the caller. */
void registry_erase_seats(struct vhost *vhost);

bool registry_set_cluster_name(struct broker *broker, struct slice name, struct error *error);
/* The node's, until another is set. */
struct slice registry_cluster_name(const struct broker *broker);
