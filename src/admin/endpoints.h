/* The management API's tables: one for each resource, in the file of its name. */
#pragma once

#include "admin/api.h"

/* Each ends with a row of zeros. */
extern const struct endpoint session_endpoints[];
extern const struct endpoint nodes_endpoints[];
extern const struct endpoint health_endpoints[];
extern const struct endpoint vhosts_endpoints[];
extern const struct endpoint users_endpoints[];
extern const struct endpoint permissions_endpoints[];
extern const struct endpoint exchanges_endpoints[];
extern const struct endpoint queues_endpoints[];
extern const struct endpoint bindings_endpoints[];
extern const struct endpoint policies_endpoints[];
extern const struct endpoint connections_endpoints[];
extern const struct endpoint channels_endpoints[];
extern const struct endpoint consumers_endpoints[];
extern const struct endpoint messages_endpoints[];
extern const struct endpoint peek_endpoints[];
extern const struct endpoint redrive_endpoints[];
extern const struct endpoint explain_endpoints[];
extern const struct endpoint definitions_endpoints[];
extern const struct endpoint audit_endpoints[];
extern const struct endpoint arrivals_endpoints[];
