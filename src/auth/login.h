/* Who may connect. There is one user, `guest`, and only on the broker's own machine. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define GUEST_USER "guest"

struct login {
    struct slice user;
    struct slice password;
    bool is_by_certificate; /* which has been verified, and stands for the password */
    bool is_from_loopback;
};

/* On success `login->user` is a copy that lasts. The error is for the log: it tells more than the
 * client should be told. */
bool login_check(struct login *login, struct error *error);
