/* Virtual hosts, exchanges, queues and bindings in their stored form. Saving and erasing move
 * `broker->definitions_position`. */
#pragma once

#include "broker/vhost.h"

void definitions_save_vhost(const struct vhost *vhost);
void definitions_save_exchange(const struct exchange *exchange);
void definitions_save_queue(const struct queue *queue);
void definitions_save_binding(const struct binding *binding);
void definitions_erase(struct broker *broker, uint64_t id);

bool definitions_load(struct broker *broker, struct error *error);
