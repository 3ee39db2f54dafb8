/* Policies and operator policies as JSON. */
#pragma once

#include "admin/fields.h"
#include "admin/walk.h"
#include "broker/policy.h"

/* The members `policy`, `operator_policy` and `effective_policy_definition`. */
void policies_put_applied(struct buffer *json, const struct queue *queue);
