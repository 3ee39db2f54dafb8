/* What the files of the settings table share. */
#pragma once

#include "base/memory.h"
#include "config/config.h"
#include "config/settings.h"

#define SECOND_MS UINT64_C(1000)
#define DAY_MS (86400 * SECOND_MS)
#define PATH_MAX_BYTES 4000
#define HOST_MAX_BYTES 253
#define PATTERN_MAX_BYTES 4096
#define SECRET_MAX_BYTES 8192

#define FIELD(member) .offset = offsetof(struct config, member)
#define CHILDREN(rows) .children = (rows), .child_count = COUNT_OF(rows)
#define SECTION(rows) .type = SETTING_SECTION, CHILDREN(rows)
/* NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name */
#define ITEMS_IN(record, member, item, rows)                  \
    .offset = offsetof(record, member.items), CHILDREN(rows), \
    .count_offset = offsetof(record, member.count), .item_size = sizeof(item)
/* NOLINTEND(bugprone-macro-parentheses) */
#define LIST_IN(record, member, item, rows) \
    .type = SETTING_LIST, ITEMS_IN(record, member, item, rows)
#define LIST(member, item, rows) LIST_IN(struct config, member, item, rows)
#define OPTIONAL_PATH .default_text = "", .max = PATH_MAX_BYTES
#define OPTIONAL_SECRET .default_text = "", .max = SECRET_MAX_BYTES

#define ROUTES                                                                             \
    .type = SETTING_MAP, ITEMS_IN(struct config, routes, struct route_config, route_rows), \
    .max = 256, .names = &route_names, .reloads = true

extern const struct name_rule route_names;
extern const struct setting route_rows[9];
extern const struct setting kete_rows[2];
extern const char *const kete_foreign_keys[];
extern const struct setting keycloak_rows[16];
extern const struct setting cluster_rows[16];
