/* What all logins share: the users, and what guards their passwords. Loop thread only. */
#pragma once

#include "auth/checker.h"
#include "auth/users.h"
#include "base/clock.h"
#include "base/timer.h"

struct gate {
    const struct logger *logger;
    const struct clock *clock;
    struct timers *timers;
    const struct accounts *accounts; /* may be NULL */

    struct users *users;
    struct list logins;  /* that were accepted */
    size_t client_count; /* of those, the ones in a virtual host */
    struct list tickets;
    struct checker checker;
    struct throttle throttle;
    uint8_t secret[PASSWORD_SECRET_BYTES];
};

/* Set `logger`, `clock`, `timers` and `accounts` first. Takes over `users`. */
void gate_open(struct gate *gate, struct users *users, struct executor *hashing);
/* Takes over `users`, and tells each login what that means for it. */
void gate_replace_users(struct gate *gate, struct users *users);
/* Likewise, for one user: after its account is made or changed, and before that is removed. */
void gate_put_account(struct gate *gate, const struct account *account);
void gate_remove_user(struct gate *gate, struct user *user);
/* Ends the logins in a virtual host that is deleted. */
void gate_remove_vhost(struct gate *gate, struct slice vhost);

static inline bool gate_is_busy(const struct gate *gate)
{
    return gate->checker.running != NULL;
}

/* It must have no logins, and not be busy. Accepts one that is all zeros. */
void gate_close(struct gate *gate);
