/* The registry in its stored form, as definitions.h has that of the rest. */
#pragma once

#include "broker/loading.h"
#include "broker/vhost.h"

/* Each gives an id to what has none. */
void registry_save_user(struct broker *broker, struct account *account);
void registry_save_permission(const struct vhost *vhost, const struct account *account,
                              struct permission *permission);
void registry_save_traits(struct vhost *vhost);
void registry_save_deleted_vhost(const struct vhost *vhost);
void registry_save_cluster_name(struct broker *broker);
void registry_save_guest_deletion(struct broker *broker);

/* False if it doesn't parse. */
bool registry_load_user(struct loading *loading, uint64_t id, struct reader *fields);
bool registry_load_permission(struct loading *loading, uint64_t id, struct reader *fields);
bool registry_load_topic_permission(struct loading *loading, uint64_t id, struct reader *fields);
bool registry_load_traits(struct loading *loading, uint64_t id, struct reader *fields);
bool registry_load_deleted_vhost(struct loading *loading, uint64_t id, struct reader *fields);
bool registry_load_parameter(struct loading *loading, uint64_t id, struct reader *fields);
