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

    struct users *users;
    struct list logins;  /* that were accepted */
    size_t client_count; /* of those, the ones in a virtual host */
    struct list tickets;
    struct checker checker;
    struct throttle throttle;
    uint8_t secret[PASSWORD_SECRET_BYTES];
};

/* Set the first three fields before. Takes over `users`. */
void gate_open(struct gate *gate, struct users *users, struct executor *hashing);
/* Takes over `users`, and tells each login what that means for it. */
void gate_replace_users(struct gate *gate, struct users *users);

static inline bool gate_is_busy(const struct gate *gate)
{
    return gate->checker.running != NULL;
}

/* It must have no logins, and not be busy. Accepts one that is all zeros. */
void gate_close(struct gate *gate);
