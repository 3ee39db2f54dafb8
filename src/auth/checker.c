#include "auth/checker.h"

#include <stdlib.h>

#include "base/memory.h"

struct check {
    struct job job;
    struct checker *checker;
    struct list link;
    struct list waiters;
    size_t rival_count; /* as it came */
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

static void start_next(struct checker *checker)
{
    if (checker->running || list_is_empty(&checker->line))
        return;
    checker->running = LIST_FIRST(&checker->line, struct check, link);
    leave_line(checker->running);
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
                            .request.token = request->token};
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

static size_t count_rivals(const struct checker *checker, const struct check_request *request)
{
    size_t count = 0;
    list_for_each(link, &checker->line) {
        const struct check_request *other = &CONTAINER_OF(link, struct check, link)->request;
        count += slice_equals(other->user, request->user);
        count += other->network && request->network &&
                 memcmp(other->network, request->network, sizeof *other->network) == 0;
    }
    return count;
}

void checker_add(struct checker *checker, const struct check_request *request,
                 struct check_waiter *waiter)
{
    struct check *check = check_new(checker, request);
    join(check, &request->token, waiter);
    check->rival_count = count_rivals(checker, request);
    struct list *place = checker->line.previous;
    while (place != &checker->line &&
           CONTAINER_OF(place, struct check, link)->rival_count > check->rival_count)
        place = place->previous;
    list_insert_after(place, &check->link);
    if (++checker->line_length > PENDING_CHECKS_MAX) {
        struct check *last = CONTAINER_OF(checker->line.previous, struct check, link);
        leave_line(last);
        conclude(last, CHECK_CROWDED_OUT);
    }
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
