/* What the settings table can't do for lists of users. */
#pragma once

#include "config/draft.h"

/* Reads the hashes that are in files of their own. */
void config_users_read_hashes(struct config_draft *draft, const struct user_list *users);
/* Once both lists are known. With errors, users may be missing from them, so the lack of an
 * administrator is no news. */
void config_users_check(struct config_draft *draft, bool has_errors);
