#include "auth/gate.h"

#include "auth/login.h"
#include "auth/tickets.h"
#include "base/memory.h"
#include "base/random.h"

static void take_users(struct gate *gate, struct users *users)
{
    gate->users = users;
    if (gate->accounts)
        users_add_accounts(users, gate->accounts, gate->logger);
}

void gate_open(struct gate *gate, struct users *users, struct executor *hashing)
{
    take_users(gate, users);
    list_init(&gate->logins);
    list_init(&gate->tickets);
    checker_init(&gate->checker, hashing);
    throttle_init(&gate->throttle);
    random_fill(gate->secret, sizeof gate->secret);
}

void gate_replace_users(struct gate *gate, struct users *users)
{
    struct users *earlier = gate->users;
    take_users(gate, users);
    users_succeed(users, earlier, gate->logger);
    list_for_each(link, &gate->logins)
        login_review(CONTAINER_OF(link, struct login, link));
    users_free(earlier);
}

static void review_logins(struct user *user)
{
    struct list due;
    list_move_all(&due, &user->logins);
    while (!list_is_empty(&due))
        login_review(LIST_FIRST(&due, struct login, user_link));
}

void gate_put_account(struct gate *gate, const struct account *account)
{
    struct user *user = users_put_account(gate->users, account);
    if (!user)
        return;
    struct map stale = user->grants;
    user->grants = (struct map){0};
    review_logins(user);
    map_for_each(struct grant, grant, &stale)
        grant_free(grant);
    map_free(&stale);
}

void gate_remove_user(struct gate *gate, struct user *user)
{
    users_remove(gate->users, user);
    review_logins(user);
    user_free(user);
}

static void forget_grant(struct user *user, struct slice vhost)
{
    struct grant *grant = map_get(&user->grants, vhost);
    if (!grant)
        return;
    map_remove(&user->grants, vhost);
    grant_free(grant);
}

void gate_remove_vhost(struct gate *gate, struct slice vhost)
{
    struct error cause;
    error_format(&cause, LOGIN_EXPLAINED, "vhost '%.*s' is deleted", SLICE_ARGS(vhost));
    list_for_each(link, &gate->logins) {
        struct login *login = CONTAINER_OF(link, struct login, link);
        if (login->grant && slice_equals(login->grant->vhost, vhost))
            login_revoke(login, &cause);
    }
    forget_grant(gate->users->owner, vhost);
    map_for_each(struct user, user, &gate->users->by_name)
        forget_grant(user, vhost);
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
