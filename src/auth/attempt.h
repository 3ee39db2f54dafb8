/* A login with a password, on its way to a verdict: past the throttle, and through a hash. */
#pragma once

#include "auth/login.h"

/* Sets `login->attempt`, and clears it before login_accept or login_refuse. */
void attempt_begin(struct login *login, const struct credentials *credentials);
void attempt_cancel(struct attempt *attempt);
void attempt_time_out(struct attempt *attempt);
