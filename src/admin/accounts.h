/* Users, permissions, virtual hosts and the cluster's name as JSON objects, in the form that
 * RabbitMQ's exported definitions have. Their own routes and /api/definitions share these.
 *
 * A check looks only at the object, so any thread may run it. To apply one, it must have passed its
 * check. That can still fail, and then changes nothing: for a user of the settings, a user or a
 * virtual host that doesn't exist, a limit or a full disk. What is so already is not stored again.
 *
 * A function that finds the unheeded returns words for what applying passes over, or NULL.
 * Those that put append whole objects to an open array. */
#pragma once

#include "admin/api.h"
#include "admin/walk.h"

/* {name, password or password_hash, hashing_algorithm, tags} */
bool user_json_check(json_t *object, struct error *error);
const char *user_json_find_unheeded(json_t *object);
/* Between check and apply, and not on the loop: replaces any `password` by its hash. */
bool user_json_hash_password(json_t *object, struct error *error);
bool user_json_apply(struct admin *admin, json_t *object, struct error *error);
void user_json_put(struct buffer *json, const struct user *user);
/* The member `tags` of an open object. */
void user_json_put_tags(struct buffer *json, const struct user_config *user);
/* A first level, which leads to each `struct user`. */
walk_level walk_users;

/* {user, vhost, configure, write, read} */
bool permission_json_check(json_t *object, struct error *error);
bool permission_json_apply(struct admin *admin, json_t *object, struct error *error);
/* All that the user has: in that virtual host, or with NULL in any. */
void permissions_json_put(struct buffer *json, const struct admin *admin, const struct user *user,
                          const struct vhost *vhost);

/* {user, vhost, exchange, write, read} */
bool topic_permission_json_check(json_t *object, struct error *error);
bool topic_permission_json_apply(struct admin *admin, json_t *object, struct error *error);
void topic_permissions_json_put(struct buffer *json, const struct admin *admin,
                                const struct user *user, const struct vhost *vhost);

/* {name, description, tags, default_queue_type, protected_from_deletion}, or those in `metadata` */
bool vhost_json_check(json_t *object, struct error *error);
const char *vhost_json_find_unheeded(json_t *object);
/* The user `creator` gets every right in a new one, as in RabbitMQ. */
bool vhost_json_apply(struct admin *admin, json_t *object, struct slice creator,
                      struct error *error);
void vhost_json_put(struct buffer *json, const struct vhost *vhost);
void vhost_json_put_members(struct buffer *json, const struct vhost *vhost);

/* {vhost, value: {max-connections, max-queues}}: a parameter of the component vhost-limits */
bool vhost_limits_json_check(json_t *object, struct error *error);
bool vhost_limits_json_apply(struct admin *admin, json_t *object, struct error *error);
bool vhost_has_limits(const struct vhost *vhost);
/* Nothing if it has none. */
void vhost_limits_json_put(struct buffer *json, const struct vhost *vhost);
/* Only those two. */
void vhost_limits_json_put_members(struct buffer *json, const struct vhost *vhost);

/* The global parameter cluster_name. Here `value` is a JSON string. */
bool cluster_name_json_check(json_t *value, struct error *error);
bool cluster_name_json_apply(struct admin *admin, json_t *value, struct error *error);
/* As the member `name` of an open object. */
void cluster_name_json_put(struct buffer *json, const char *name, const struct admin *admin);
