/* Tickets stand in for a password for some hours, so that a web page need not keep that. They end
 * with the process, and when the password changes. */
#pragma once

#include "base/slice.h"

enum {
    TICKET_BYTES = 43,
    TICKET_LIFE_MS = 12 * 60 * 60 * 1000,
    TICKETS_MAX = 1024, /* beyond either limit, the oldest ends */
    TICKETS_OF_USER_MAX = 32,
};

struct gate;
struct user;

/* It lasts until the next call of any of these. */
struct slice tickets_issue(struct gate *gate, const struct user *user);
/* NULL unless it is valid. */
struct user *tickets_find_user(const struct gate *gate, struct slice text);
void tickets_revoke(struct gate *gate, struct slice text);
void tickets_free(struct gate *gate);
