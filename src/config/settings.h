/* The table that describes every setting once. Defaults, parsing, limits and the wording of errors
 * all come from it: a new setting is a field in config.h and a row in settings.c, or in one of
 * the files that rows.h names. The reference, docs/settings.md, is what `stoatmq config reference`
 * prints. */
#pragma once

#include "config/setting.h"

/* The section that holds all others, and describes `struct config`. */
extern const struct setting settings_root;
/* Likewise, for the ACL file. */
extern const struct setting settings_of_acl;

/* Whether the setting has no effect unless STOMP is enabled, and so is not judged until then. */
bool setting_needs_stomp(const struct setting *setting);
