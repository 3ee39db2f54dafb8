#include "auth/gate.h"

#include "auth/login.h"
#include "auth/tickets.h"
#include "base/memory.h"
#include "base/random.h"

void gate_open(struct gate *gate, struct users *users, struct executor *hashing)
{
    gate->users = users;
    list_init(&gate->logins);
    list_init(&gate->tickets);
    checker_init(&gate->checker, hashing);
    throttle_init(&gate->throttle);
    random_fill(gate->secret, sizeof gate->secret);
}

void gate_replace_users(struct gate *gate, struct users *users)
{
    struct users *earlier = gate->users;
    gate->users = users;
    users_succeed(users, earlier, gate->logger);
    list_for_each(link, &gate->logins)
        login_review(CONTAINER_OF(link, struct login, link));
    users_free(earlier);
}

void gate_close(struct gate *gate)
{
    if (!gate->users)
        return;
    assert(list_is_empty(&gate->logins) && !gate_is_busy(gate));
    tickets_free(gate);
    throttle_free(&gate->throttle);
    users_free(gate->users);
}
