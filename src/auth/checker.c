#include "auth/checker.h"

#include <stdlib.h>

#include "base/memory.h"

struct check {
    struct job job;
    struct checker *checker;
    struct list link;
    struct list waiters;

    struct check_request request;
    struct network_key network;
    bool matches;
    uint8_t bytes[];
};

static void run_check(struct job *job)
{
    struct check *check = CONTAINER_OF(job, struct check, job);
    check->matches = password_matches(check->request.hash, check->request.password);
}

static void leave_line(struct check *check)
{
    list_remove(&check->link);
    check->checker->line_length--;
}

static void conclude(struct check *check, enum check_result result)
{
    while (!list_is_empty(&check->waiters)) {
        struct check_waiter *waiter = LIST_POP(&check->waiters, struct check_waiter, link);
        waiter->check = NULL;
        waiter->on_result(waiter, result);
    }
    explicit_bzero(check->bytes, check->request.password.size);
    free(check);
}

static bool share_network(const struct check_request *a, const struct check_request *b)
{
    return a->network && b->network ? memcmp(a->network, b->network, sizeof *a->network) == 0
                                    : a->network == b->network;
}

/* Its address counts first, and then its user. */
static uint64_t suspicion_of(const struct checker *checker, const struct check_request *request)
{
    uint64_t of_network = request->failure_count;
    uint64_t of_user = 0;
    list_for_each(link, &checker->line) {
        const struct check_request *other = &CONTAINER_OF(link, struct check, link)->request;
        of_network += share_network(other, request);
        of_user += slice_equals(other->user, request->user);
    }
    return of_network * (PENDING_CHECKS_MAX + 2) + of_user;
}

/* Takes out the oldest of the least suspect, or the newest of the most. */
static struct check *take_from_line(struct checker *checker, bool most_suspect)
{
    struct check *chosen = LIST_FIRST(&checker->line, struct check, link);
    uint64_t chosen_suspicion = suspicion_of(checker, &chosen->request);
    list_for_each(link, &checker->line) {
        struct check *check = CONTAINER_OF(link, struct check, link);
        uint64_t suspicion = suspicion_of(checker, &check->request);
        if (most_suspect ? suspicion >= chosen_suspicion : suspicion < chosen_suspicion) {
            chosen = check;
            chosen_suspicion = suspicion;
        }
    }
    leave_line(chosen);
    return chosen;
}

static void start_next(struct checker *checker)
{
    if (checker->running || list_is_empty(&checker->line))
        return;
    checker->running = take_from_line(checker, false);
    checker->executor->submit(checker->executor, &checker->running->job);
}

static void finish_check(struct job *job)
{
    struct check *check = CONTAINER_OF(job, struct check, job);
    struct checker *checker = check->checker;
    checker->running = NULL;
    conclude(check, check->matches ? CHECK_MATCHED : CHECK_FAILED);
    start_next(checker);
}

void checker_init(struct checker *checker, struct executor *executor)
{
    *checker = (struct checker){.executor = executor};
    list_init(&checker->line);
}

static bool join(struct check *check, const struct password_token *token,
                 struct check_waiter *waiter)
{
    if (!check || !password_tokens_equal(&check->request.token, token))
        return false;
    waiter->check = check;
    list_append(&check->waiters, &waiter->link);
    return true;
}

bool checker_join(struct checker *checker, const struct password_token *token,
                  struct check_waiter *waiter)
{
    list_for_each(link, &checker->line)
        if (join(CONTAINER_OF(link, struct check, link), token, waiter))
            return true;
    return join(checker->running, token, waiter);
}

static struct check *check_new(struct checker *checker, const struct check_request *request)
{
    struct slice hash = slice_of(request->hash, strlen(request->hash) + 1);
    struct check *check =
        memory_alloc(sizeof *check + request->password.size + request->user.size + hash.size);
    *check = (struct check){.job = {.run = run_check, .finish = finish_check},
                            .checker = checker,
                            .request.token = request->token,
                            .request.failure_count = request->failure_count};
    list_init(&check->waiters);
    uint8_t *cursor = check->bytes;
    check->request.password = slice_copy_to(&cursor, request->password);
    check->request.user = slice_copy_to(&cursor, request->user);
    check->request.hash = (const char *)slice_copy_to(&cursor, hash).data;
    if (request->network) {
        check->network = *request->network;
        check->request.network = &check->network;
    }
    return check;
}

void checker_add(struct checker *checker, const struct check_request *request,
                 struct check_waiter *waiter)
{
    struct check *check = check_new(checker, request);
    join(check, &request->token, waiter);
    list_append(&checker->line, &check->link);
    if (++checker->line_length > PENDING_CHECKS_MAX)
        conclude(take_from_line(checker, true), CHECK_CROWDED_OUT);
    start_next(checker);
}

void checker_leave(struct check_waiter *waiter)
{
    struct check *check = waiter->check;
    if (!check)
        return;
    waiter->check = NULL;
    list_remove(&waiter->link);
    if (list_is_linked(&check->link) && list_is_empty(&check->waiters)) {
        leave_line(check);
        conclude(check, CHECK_CROWDED_OUT);
    }
}
