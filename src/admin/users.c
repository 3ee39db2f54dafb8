#include "admin/account_routes.h"
#include "admin/accounts.h"
#include "admin/endpoints.h"
#include "admin/listing.h"
#include "base/json_tree.h"

enum {
    HASHINGS_MAX = 64, /* with any other jobs in the background */
    BULK_DELETE_MAX = 1000,
};

static struct label label_user(void *const path[])
{
    const struct user *user = path[0];
    return (struct label){.name = user->name};
}

static void put_user(struct buffer *json, void *const path[])
{
    user_json_put(json, path[0]);
}

static bool has_no_permissions(const struct login *login, void *const path[])
{
    (void)login;
    const struct user *user = path[0];
    if (!user->account)
        return !user->is_built_in && user->config->permissions.count == 0;
    map_for_each(struct seat, seat, &user->account->seats)
        if (seat->permission)
            return false;
    return true;
}

static void list_users(struct api_call *call)
{
    static const struct collection users = {.levels = {walk_users},
                                            .label = label_user,
                                            .put = put_user,
                                            .is_shown = listing_shows_all};
    listing_answer_with(call, &users);
}

static void list_users_without_permissions(struct api_call *call)
{
    static const struct collection users = {.levels = {walk_users},
                                            .label = label_user,
                                            .put = put_user,
                                            .is_shown = has_no_permissions};
    listing_answer_with(call, &users);
}

static const struct user *find_user(const struct api_call *call)
{
    return users_find(call->admin->gate->users, call->names[0]);
}

static void get_user(struct api_call *call)
{
    const struct user *user = find_user(call);
    if (!user) {
        api_not_found(call);
        return;
    }
    struct buffer json = {0};
    user_json_put(&json, user);
    api_answer(call, &json);
}

static void store_user(struct api_call *call, json_t *user)
{
    struct error error;
    bool is_new = !find_user(call);
    api_conclude(call, user_json_apply(call->admin, user, &error), is_new, &error);
}

/* It lasts until both the job and the call are over. */
struct hashing {
    struct api_task task;
    struct job job;
    struct admin *admin;
    bool is_running;
    bool is_abandoned;

    json_t *user; /* these three are the job's while it runs */
    bool is_hashed;
    struct error error;
};

static void free_hashing(struct api_task *task)
{
    struct hashing *hashing = CONTAINER_OF(task, struct hashing, task);
    hashing->is_abandoned = true;
    if (hashing->is_running)
        return;
    json_decref(hashing->user);
    free(hashing);
}

static void run_hashing(struct job *job)
{
    struct hashing *hashing = CONTAINER_OF(job, struct hashing, job);
    hashing->is_hashed = user_json_hash_password(hashing->user, &hashing->error);
}

static void finish_hashing(struct job *job)
{
    struct hashing *hashing = CONTAINER_OF(job, struct hashing, job);
    hashing->admin->job_count--;
    hashing->is_running = false;
    if (hashing->is_abandoned)
        free_hashing(&hashing->task);
    else
        api_wake(&hashing->task);
}

static void resume_with_hash(struct api_task *task, struct api_call *call)
{
    struct hashing *hashing = CONTAINER_OF(task, struct hashing, task);
    if (hashing->is_hashed)
        store_user(call, hashing->user);
    else
        api_refuse(call, HTTP_UNAVAILABLE, "%s", hashing->error.message);
}

static void begin_hashing(struct api_call *call)
{
    struct admin *admin = call->admin;
    if (admin->job_count >= HASHINGS_MAX) {
        api_refuse(call, HTTP_UNAVAILABLE, "%d passwords are waiting to be hashed; try again",
                   HASHINGS_MAX);
        return;
    }
    struct hashing *hashing = memory_alloc(sizeof *hashing);
    *hashing = (struct hashing){.task = {.resume = resume_with_hash, .free = free_hashing},
                                .job = {.run = run_hashing, .finish = finish_hashing},
                                .admin = admin,
                                .is_running = true,
                                .user = call->body};
    call->body = NULL;
    api_task_init(&hashing->task, call);
    api_wait(call, &hashing->task);
    admin->job_count++;
    admin->background->submit(admin->background, &hashing->job);
}

static void set_user(struct api_call *call)
{
    struct error error;
    if (!api_move_name(call, 0, "name", &error) || !user_json_check(call->body, &error) ||
        !api_check_heeded(user_json_find_unheeded(call->body), &error) ||
        !registry_may_change(call->broker, call->names[0], &error))
        api_refuse_for(call, &error);
    else if (json_string_length(json_object_get(call->body, "password")) > 0)
        begin_hashing(call);
    else
        store_user(call, call->body);
}

static void delete_user(struct api_call *call)
{
    struct error error;
    if (find_user(call))
        api_conclude(call, registry_delete_user(call->broker, call->names[0], &error), false,
                     &error);
    else
        api_not_found(call);
}

static struct slice name_at(const json_t *names, size_t index)
{
    return json_slice(json_array_get(names, index));
}

static bool check_names(const struct broker *broker, const json_t *names, struct error *error)
{
    bool is_list = json_is_array(names) && json_array_size(names) <= BULK_DELETE_MAX;
    for (size_t i = 0; is_list && i < json_array_size(names); i++) {
        is_list = json_is_string(json_array_get(names, i));
        if (is_list && !registry_may_change(broker, name_at(names, i), error))
            return false;
    }
    return is_list || error_set(error, "'users' must be a list of up to %d names", BULK_DELETE_MAX);
}

static void delete_users(struct api_call *call)
{
    const json_t *names = json_object_get(call->body, "users");
    struct error error;
    bool ok = check_names(call->broker, names, &error);
    for (size_t i = 0; ok && i < json_array_size(names); i++)
        ok = registry_delete_user(call->broker, name_at(names, i), &error);
    api_conclude(call, ok, false, &error);
}

const struct endpoint users_endpoints[] = {
    {"GET", "/api/users", list_users, FOR_ADMINISTRATORS},
    {"GET", "/api/users/without-permissions", list_users_without_permissions, FOR_ADMINISTRATORS},
    {"POST", "/api/users/bulk-delete", delete_users, FOR_ADMINISTRATORS_WITH_JSON},
    {"GET", "/api/users/{user}", get_user, FOR_ADMINISTRATORS},
    {"PUT", "/api/users/{user}", set_user, FOR_ADMINISTRATORS_WITH_JSON},
    {"DELETE", "/api/users/{user}", delete_user, FOR_ADMINISTRATORS},
    {0},
};
