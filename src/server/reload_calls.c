#include "server/reload_calls.h"

#include "admin/api.h"
#include "base/reader.h"
#include "http/response.h"

struct reload_call {
    struct http_task task;
    struct list link;
    enum http_status status;
    struct buffer json; /* empty until there is an outcome */
};

static void finish(struct http_task *task, struct http_call *http)
{
    struct reload_call *call = CONTAINER_OF(task, struct reload_call, task);
    if (call->json.size == 0)
        api_put_refusal(&call->json, call->status, "the reload is still under way; see the log");
    if (http) {
        http_begin(http, call->status);
        http_end(http, "application/json", buffer_slice(&call->json));
    }
    list_remove(&call->link);
    buffer_free(&call->json);
    free(call);
}

void reload_calls_init(struct reload_calls *calls)
{
    list_init(&calls->of_next);
    list_init(&calls->of_running);
}

void reload_calls_add(struct reload_calls *calls, struct http_call *call)
{
    struct reload_call *waiting = memory_alloc(sizeof *waiting);
    *waiting = (struct reload_call){.task.finish = finish, .status = HTTP_UNAVAILABLE};
    list_append(&calls->of_next, &waiting->link);
    call->task = &waiting->task;
}

void reload_calls_begin(struct reload_calls *calls)
{
    assert(list_is_empty(&calls->of_running));
    list_move_all(&calls->of_running, &calls->of_next);
}

static void put_parts(struct buffer *json, const char *name, struct slice text,
                      struct slice separator)
{
    json_put_opening(json, name, '[');
    for (struct reader rest = reader_of(text); rest.left > 0;)
        json_put_string(json, NULL, slice_trim(read_past(&rest, separator), SLICE(" ")));
    put_u8(json, ']');
}

static void put_outcome(struct buffer *json, const struct reload_outcome *outcome)
{
    json_put_opening(json, NULL, '{');
    if (outcome->is_applied) {
        put_parts(json, "warnings", outcome->problems, SLICE("\n"));
        put_parts(json, "needs_restart", outcome->restart_keys, SLICE(","));
    } else {
        json_put_text(json, "error", "bad_request");
        json_put_text(json, "reason", "the reload failed, and nothing has changed");
        put_parts(json, "problems", outcome->problems, SLICE("\n"));
    }
    put_u8(json, '}');
}

void reload_calls_answer(struct reload_calls *calls, const struct reload_outcome *outcome)
{
    while (!list_is_empty(&calls->of_running)) {
        struct reload_call *call = LIST_POP(&calls->of_running, struct reload_call, link);
        call->status = outcome->is_applied ? HTTP_OK : HTTP_BAD_REQUEST;
        put_outcome(&call->json, outcome);
        http_task_wake(&call->task);
    }
}
