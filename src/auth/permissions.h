/* Which of a user's permissions count in a virtual host, wherever the user is defined. */
#pragma once

#include "auth/users.h"

/* NULL if it has none there. */
const struct permission_config *permissions_find(const struct user *user, struct slice vhost);
/* Puts each `struct permission_config` for topics under its exchange. */
void permissions_find_topics(const struct user *user, struct slice vhost, struct map *by_exchange);
