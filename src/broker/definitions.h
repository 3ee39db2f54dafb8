/* Virtual hosts, exchanges, queues, bindings, policies and what queues keep, in their stored form.
 * Saving and erasing move `broker->definitions_position`. */
#pragma once

#include "broker/cursor.h"
#include "broker/definition_kind.h"
#include "broker/vhost.h"

struct bookmark;
struct bucket;
struct policy;

enum {
    DEFINITIONS_MAX = 2000000,      /* queues, exchanges, bindings and groups, durable or not */
    ARGUMENTS_MAX_BYTES = 64 * MIB, /* of all those together */
};

bool definitions_check_room(const struct broker *broker, struct slice arguments,
                            struct error *error);

/* Frees `fields`. */
void definitions_save(struct broker *broker, uint64_t id, enum definition_kind kind,
                      struct buffer *fields);
void definitions_save_vhost(const struct vhost *vhost);
void definitions_save_exchange(const struct exchange *exchange);
void definitions_save_queue(const struct queue *queue);
void definitions_save_binding(const struct binding *binding);
void definitions_save_group(const struct cursor *group);
void definitions_save_policy(const struct vhost *vhost, const struct policy *policy);
void definitions_save_bookmark(const struct bookmark *bookmark);
/* For its place in the stream. This one moves no position, and is not synced for. */
void definitions_update_group(struct cursor *group);
/* Nor do these three. A page starts without keys. */
void definitions_update_bookmark(const struct bookmark *bookmark);
void definitions_save_bucket(const struct queue *queue, const struct bucket *bucket);
void definitions_save_key_page(struct broker *broker, uint64_t owner, uint64_t id);
void definitions_erase(struct broker *broker, uint64_t id);

bool definitions_load(struct broker *broker, struct error *error);
