#include "auth/login.h"

bool login_check(struct login *login, struct error *error)
{
    if (!slice_equals(login->user, SLICE(GUEST_USER)))
        return error_set(error, "there is no user '%.*s'", SLICE_ARGS(login->user));
    if (!login->is_from_loopback)
        return error_set(error, "user 'guest' can only connect via localhost");
    if (!login->is_by_certificate && !slice_equals(login->password, SLICE("guest")))
        return error_set(error, "the password for user 'guest' is wrong");
    login->user = SLICE(GUEST_USER);
    return true;
}
