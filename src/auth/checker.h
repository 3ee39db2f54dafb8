/* The line of passwords that wait for bcrypt. Equal ones are checked once, so any number of clients
 * may come back together. Those from an address that has failed or has many waiting go last, and
 * among equals those of a user who has many, so that guessers keep nobody else out. */
#pragma once

#include "auth/password.h"
#include "auth/throttle.h"
#include "base/job.h"

enum {
    PENDING_CHECKS_MAX = 64
};

enum check_result {
    CHECK_MATCHED,
    CHECK_FAILED,
    CHECK_CROWDED_OUT,
};

struct check_request {
    struct password_token token;
    const char *hash;
    struct slice password;
    struct slice user;                 /* empty for every name that is no user's */
    const struct network_key *network; /* NULL for loopback */
    uint64_t failure_count;            /* of that */
};

struct check_waiter {
    void (*on_result)(struct check_waiter *waiter, enum check_result result);
    struct check *check; /* NULL unless it waits */
    struct list link;
};

struct checker {
    struct executor *executor;
    struct list line;
    size_t line_length;
    struct check *running;
};

void checker_init(struct checker *checker, struct executor *executor);
/* Returns false if no equal check is pending. */
bool checker_join(struct checker *checker, const struct password_token *token,
                  struct check_waiter *waiter);
/* May crowd out a check at once, even this one. */
void checker_add(struct checker *checker, const struct check_request *request,
                 struct check_waiter *waiter);
/* Harmless if it doesn't wait. */
void checker_leave(struct check_waiter *waiter);
