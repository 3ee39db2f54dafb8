#include "admin/api.h"

#include "base/decimal.h"
#include "base/percent.h"
#include "http/authorization.h"
#include "http/response.h"

/* The call's user and names, which point into it, so it must not grow afterwards. */
static void read_names(struct api_call *call, struct buffer *bytes)
{
    struct slice user = call->login ? call->login->user->name : SLICE("");
    buffer_reserve(bytes, user.size + call->http->request->path.size);
    put_bytes(bytes, user);
    call->user = buffer_slice(bytes);
    for (const char *at = call->entrance->endpoint->path; (at = strchr(at, '{')); at++) {
        size_t start = bytes->size;
        percent_decode(bytes, call->http->names[call->name_count]);
        call->names[call->name_count++] = slice_of(bytes->data + start, bytes->size - start);
    }
}

bool api_may_enter(const struct login *login, const struct vhost *vhost)
{
    return users_grant(login->gate->users, login->user, vhost->name)->is_admitted;
}

static bool enter_vhost(struct api_call *call)
{
    const struct endpoint *endpoint = call->entrance->endpoint;
    const char *first_name = strchr(endpoint->path, '{');
    if (!first_name || !slice_starts_with(slice_of_text(first_name), SLICE("{vhost}")))
        return true;
    call->vhost = vhost_find(call->broker, call->names[0]);
    if (!call->vhost) {
        api_not_found(call);
        return false;
    }
    bool oversees = endpoint->flags & (ENDPOINT_OVERSEES | ENDPOINT_MONITORS);
    bool is_for_monitors = endpoint->flags & ENDPOINT_MONITORS;
    if (oversees &&
        http_has_access(call->login, is_for_monitors ? HTTP_FOR_MONITORS : HTTP_FOR_ADMINISTRATORS))
        return true;
    struct error error;
    if (!login_visit(call->login, call->vhost->name, &error)) {
        api_refuse(call, HTTP_UNAUTHORIZED, "User not authorised to access virtual host");
        return false;
    }
    if (!oversees)
        client_init(&call->client, call->vhost, call->login);
    return true;
}

static bool read_body(struct api_call *call)
{
    struct slice text = call->http->request->body;
    if (!(call->entrance->endpoint->flags & ENDPOINT_READS_JSON))
        return true;
    json_error_t fault = {0};
    call->body = text.size == 0 ? json_object()
                                : json_loadb((const char *)text.data, text.size,
                                             JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault);
    if (!call->body)
        api_refuse(call, HTTP_BAD_REQUEST, "the body is not JSON: line %d, column %d: %s",
                   fault.line, fault.column, fault.text);
    else if (!json_is_object(call->body))
        api_refuse(call, HTTP_BAD_REQUEST, "the body must be a JSON object");
    return json_is_object(call->body);
}

/* Without a `task`, it is the first time. */
static void run(const struct entrance *entrance, struct http_call *http, struct api_task *task)
{
    struct api_call call = {
        .admin = entrance->admin,
        .broker = entrance->admin->broker,
        .http = http,
        .login = http->login,
        .entrance = entrance,
    };
    struct buffer names = {0};
    if (!call.login && entrance->endpoint->access != HTTP_FOR_ANYONE) {
        api_refuse(&call, HTTP_UNAUTHORIZED, "the user has lost the right to this");
        return;
    }
    read_names(&call, &names);
    if (task && !task->is_woken)
        api_refuse(&call, HTTP_UNAVAILABLE, "the broker could not do this in time");
    else if (task && enter_vhost(&call))
        task->resume(task, &call);
    else if (!task && enter_vhost(&call) && read_body(&call))
        entrance->endpoint->handle(&call);
    json_decref(call.body);
    buffer_free(&names);
}

void api_handle(void *context, struct http_call *http)
{
    run(context, http, NULL);
}

static bool query_has(const struct api_call *call, const char *name, struct buffer *value)
{
    http_put_parameter(value, call->http->request, name);
    return value->size > 0;
}

bool api_query_flag(const struct api_call *call, const char *name)
{
    struct buffer text = {0};
    bool is_set = query_has(call, name, &text) && slice_spells(buffer_slice(&text), "true");
    buffer_free(&text);
    return is_set;
}

bool api_query_number(const struct api_call *call, const char *name, uint64_t *value,
                      struct error *error)
{
    struct buffer text = {0};
    bool ok =
        !query_has(call, name, &text) || decimal_parse_clamped(buffer_slice(&text), value) ||
        error_set(error, "%s is '%.*s'; use a whole number", name, SLICE_ARGS(buffer_slice(&text)));
    buffer_free(&text);
    return ok;
}

static struct timers *timers_of(const struct api_task *task)
{
    return &task->entrance->admin->broker->timers;
}

static void finish(struct http_task *http_task, struct http_call *http)
{
    struct api_task *task = CONTAINER_OF(http_task, struct api_task, http);
    task->is_woken |= timer_is_running(&task->next_turn);
    timer_stop(timers_of(task), &task->next_turn);
    waiter_cancel(&task->waiter);
    if (http)
        run(task->entrance, http, task);
    if (http && http->task == http_task)
        return;
    timer_stop(timers_of(task), &task->next_turn);
    waiter_cancel(&task->waiter);
    task->free(task);
}

static void on_next_turn(struct timer *timer)
{
    struct api_task *task = CONTAINER_OF(timer, struct api_task, next_turn);
    task->is_woken = true;
    http_task_wake(&task->http);
}

void api_wake(struct api_task *task)
{
    timer_start(timers_of(task), &task->next_turn,
                task->entrance->admin->broker->clock->now_ms + 1);
}

static void on_woken(struct waiter *waiter)
{
    api_wake(CONTAINER_OF(waiter, struct api_task, waiter));
}

void api_task_init(struct api_task *task, const struct api_call *call)
{
    task->http = (struct http_task){.finish = finish};
    task->entrance = call->entrance;
    task->next_turn = (struct timer){.fire = on_next_turn};
    waiter_init(&task->waiter, on_woken);
}

void api_wait(struct api_call *call, struct api_task *task)
{
    task->is_woken = false;
    call->http->task = &task->http;
}

void api_yield(struct api_call *call, struct api_task *task)
{
    api_wait(call, task);
    api_wake(task);
}
