/* Bindings as JSON. */
#pragma once

#include "admin/fields.h"
#include "admin/walk.h"
#include "broker/client.h"

/* Those that lead from an exchange. */
walk_level walk_bindings;

/* Its slices last as long as the binding. */
struct binding_request binding_describe(const struct binding *binding);
/* The one that every queue has from the default exchange. */
struct binding_request binding_describe_implicit(const struct queue *queue);

/* Reads its key, and its arguments into `table`. */
void binding_read(struct fields *fields, struct binding_request *binding, struct buffer *table);
/* Its members, but for `vhost` and `properties_key`. */
void binding_put_members(struct buffer *json, const struct binding_request *binding);
