/* What the routes of users, permissions and virtual hosts have in common. They turn a call into an
 * object of accounts.h, and so take the same way as an import. */
#pragma once

#include "admin/api.h"

/* The ends of their rows in the tables. */
#define FOR_ADMINISTRATORS .access = HTTP_FOR_ADMINISTRATORS, .flags = ENDPOINT_OVERSEES
#define FOR_ADMINISTRATORS_WITH_JSON \
    .access = HTTP_FOR_ADMINISTRATORS, .flags = ENDPOINT_OVERSEES | ENDPOINT_READS_JSON

/* Makes one of the path's names a member of the body. */
bool api_move_name(struct api_call *call, size_t index, const char *member, struct error *error);
/* Fails with `unheeded` unless that is NULL: a route refuses what an import would only report. */
bool api_check_heeded(const char *unheeded, struct error *error);
