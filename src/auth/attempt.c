#include "auth/attempt.h"

#include <stdlib.h>

#include "base/memory.h"
#include "config/hash_form.h"

struct attempt {
    struct login *login;
    struct gate *gate;
    struct slice password;
    struct slice name;
    struct network_key network;
    bool is_charged;
    struct timer delay;
    struct check_waiter waiter;
    struct password_token token; /* of what is being checked */
    uint8_t bytes[];
};

static void detach(struct attempt *attempt)
{
    attempt->login->attempt = NULL;
    explicit_bzero(attempt->bytes, attempt->password.size);
}

static void stop_waiting(struct attempt *attempt)
{
    timer_stop(attempt->gate->timers, &attempt->delay);
    checker_leave(&attempt->waiter);
}

void attempt_cancel(struct attempt *attempt)
{
    stop_waiting(attempt);
    detach(attempt);
    free(attempt);
}

static void charge(struct attempt *attempt)
{
    if (attempt->is_charged || attempt->login->is_loopback)
        return;
    throttle_charge(&attempt->gate->throttle, &attempt->network, attempt->gate->clock->now_ms);
    attempt->is_charged = true;
}

static void refuse(struct attempt *attempt, const struct error *cause)
{
    charge(attempt);
    detach(attempt);
    login_refuse(attempt->login, attempt->name, cause);
    free(attempt);
}

void attempt_time_out(struct attempt *attempt)
{
    struct error error;
    error_format(&error, LOGIN_BUSY, "the password could not be checked in time; try again");
    stop_waiting(attempt);
    refuse(attempt, &error);
}

static bool judge(const struct attempt *attempt, const struct user *user, bool matches,
                  struct error *error)
{
    if (!login_check_user(attempt->login, attempt->name, user, error))
        return false;
    if (user->config->password_hash[0] == '\0')
        return error_set_code(error, LOGIN_DENIED, "user '%.*s' has no password",
                              SLICE_ARGS(user->name));
    return matches || error_set_code(error, LOGIN_DENIED, "the password for user '%.*s' is wrong",
                                     SLICE_ARGS(user->name));
}

static void conclude(struct attempt *attempt, struct user *user, bool matches)
{
    struct error error;
    if (!judge(attempt, user, matches, &error)) {
        refuse(attempt, &error);
        return;
    }
    if (attempt->is_charged)
        throttle_refund(&attempt->gate->throttle, &attempt->network);
    user->last_good = attempt->token;
    detach(attempt);
    login_accept(attempt->login, user);
    free(attempt);
}

static const char *hash_to_check(const struct users *users, const struct user *user)
{
    if (user && user->config->password_hash[0] != '\0')
        return user->config->password_hash;
    return users->decoy_hash;
}

static struct password_token token_of(const struct attempt *attempt, const char *hash)
{
    return password_token_of(attempt->gate->secret, attempt->name, hash, attempt->password);
}

/* It is charged before its check. A guesser needn't wait for that: the last good password is
 * accepted at once, so silence says enough. */
static void line_up(struct attempt *attempt, const struct user *user, const char *hash)
{
    struct checker *checker = &attempt->gate->checker;
    if (checker_join(checker, &attempt->token, &attempt->waiter))
        return;
    charge(attempt);
    struct check_request request = {
        attempt->token,
        hash,
        attempt->password,
        user ? user->name : SLICE(""),
        attempt->login->is_loopback ? NULL : &attempt->network,
        throttle_failure_count(&attempt->gate->throttle, &attempt->network)};
    checker_add(checker, &request, &attempt->waiter);
}

static void examine(struct attempt *attempt)
{
    struct user *user = users_find(attempt->gate->users, attempt->name);
    const char *hash = hash_to_check(attempt->gate->users, user);
    if (hash_form_of(slice_of_text(hash)) != HASH_BCRYPT) {
        conclude(attempt, user, password_matches(hash, attempt->password));
    } else {
        attempt->token = token_of(attempt, hash);
        if (user && password_tokens_equal(&attempt->token, &user->last_good))
            conclude(attempt, user, true);
        else
            line_up(attempt, user, hash);
    }
}

static void on_result(struct check_waiter *waiter, enum check_result result)
{
    struct attempt *attempt = CONTAINER_OF(waiter, struct attempt, waiter);
    struct user *user = users_find(attempt->gate->users, attempt->name);
    struct password_token current = token_of(attempt, hash_to_check(attempt->gate->users, user));
    if (result == CHECK_CROWDED_OUT) {
        struct error error;
        error_format(&error, LOGIN_BUSY, "%d passwords are waiting to be checked; try again",
                     PENDING_CHECKS_MAX);
        refuse(attempt, &error);
    } else if (password_tokens_equal(&current, &attempt->token)) {
        conclude(attempt, user, result == CHECK_MATCHED);
    } else {
        examine(attempt); /* the hash was changed meanwhile */
    }
}

static void on_delay_over(struct timer *timer)
{
    examine(CONTAINER_OF(timer, struct attempt, delay));
}

/* A right password waits like a wrong one, or the wait would tell them apart. */
void attempt_begin(struct login *login, const struct credentials *credentials)
{
    struct gate *gate = login->gate;
    struct attempt *attempt =
        memory_alloc(sizeof *attempt + credentials->password.size + credentials->user.size);
    *attempt = (struct attempt){
        .login = login, .gate = gate, .delay.fire = on_delay_over, .waiter.on_result = on_result};
    uint8_t *cursor = attempt->bytes;
    attempt->password = slice_copy_to(&cursor, credentials->password);
    attempt->name = slice_copy_to(&cursor, credentials->user);
    login->attempt = attempt;

    uint64_t delay_ms = 0;
    if (!login->is_loopback) {
        attempt->network = network_key_of(login->peer);
        delay_ms = throttle_delay_ms(&gate->throttle, &attempt->network, gate->clock->now_ms);
    }
    if (delay_ms > 0)
        timer_start(gate->timers, &attempt->delay, gate->clock->now_ms + delay_ms);
    else
        examine(attempt);
}
