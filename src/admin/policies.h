/* Policies and operator policies as JSON. */
#pragma once

#include "admin/fields.h"
#include "admin/walk.h"
#include "broker/policy.h"

/* Of a virtual host. */
walk_level walk_policies;
walk_level walk_operator_policies;

/* Reads all but its name and its kind. The definition goes into `table`. */
void policy_read(struct fields *fields, struct policy_declaration *declaration,
                 struct buffer *table);
/* The members that policy_read reads. */
void policy_put_terms(struct buffer *json, const struct policy *policy);

/* The members `policy`, `operator_policy` and `effective_policy_definition`. */
void policies_put_applied(struct buffer *json, const struct queue *queue);
