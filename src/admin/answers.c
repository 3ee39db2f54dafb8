#include <stdarg.h>
#include <stdio.h>

#include "admin/api.h"
#include "admin/columns.h"
#include "http/response.h"

#define JSON_TYPE "application/json"

void api_answer(struct api_call *call, struct buffer *json)
{
    struct buffer columns = {0};
    struct buffer chosen = {0};
    http_put_parameter(&columns, call->http->request, "columns");
    columns_put(&chosen, buffer_slice(json), buffer_slice(&columns));
    http_answer_json(call->http, &chosen);
    buffer_free(&columns);
    buffer_free(json);
}

void api_put_refusal(struct buffer *json, enum http_status status, const char *reason)
{
    json_put_opening(json, NULL, '{');
    json_put_text(json, "error",
                  status == HTTP_NOT_FOUND             ? "Object Not Found"
                  : status == HTTP_UNAUTHORIZED        ? "not_authorised"
                  : status == HTTP_PRECONDITION_FAILED ? "precondition_failed"
                  : status == HTTP_UNAVAILABLE         ? "unavailable"
                                                       : "bad_request");
    json_put_text(json, "reason", reason);
    put_u8(json, '}');
}

static void refuse(struct http_call *http, enum http_status status, const char *reason)
{
    struct buffer json = {0};
    api_put_refusal(&json, status, reason);
    http_begin(http, status);
    http_end(http, JSON_TYPE, buffer_slice(&json));
    buffer_free(&json);
}

void api_refuse(struct api_call *call, enum http_status status, const char *format, ...)
{
    char reason[ERROR_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    refuse(call->http, status, reason);
}

void api_refuse_for(struct api_call *call, const struct error *error)
{
    refuse(call->http,
           error->code == REFUSED_ACCESS      ? HTTP_UNAUTHORIZED
           : error->code == REFUSED_NOT_FOUND ? HTTP_NOT_FOUND
                                              : HTTP_BAD_REQUEST,
           error->message);
}

void api_not_found(struct api_call *call)
{
    refuse(call->http, HTTP_NOT_FOUND, "Not Found");
}

struct confirmation {
    struct http_task task;
    struct waiter waiter;
    const struct store *store;
    log_position position; /* of the call's own change */
    enum http_status status;
    struct buffer json;
    struct buffer location;
};

static void finish(struct http_task *task, struct http_call *http)
{
    struct confirmation *confirmation = CONTAINER_OF(task, struct confirmation, task);
    struct slice json = buffer_slice(&confirmation->json);
    if (http && waiter_is_waiting(&confirmation->waiter)) {
        refuse(http, HTTP_UNAVAILABLE, "the change is made, but the disk has yet to confirm it");
    } else if (http && store_is_thin_at(confirmation->store, confirmation->position)) {
        refuse(http, HTTP_UNAVAILABLE, "the change is made, but on too few nodes");
    } else if (http) {
        http_begin(http, confirmation->status);
        if (confirmation->location.size > 0)
            http_put_header(http, "Location", buffer_slice(&confirmation->location));
        http_end(http, json.size > 0 ? JSON_TYPE : NULL, json);
    }
    waiter_cancel(&confirmation->waiter);
    buffer_free(&confirmation->json);
    buffer_free(&confirmation->location);
    free(confirmation);
}

static void on_committed(struct waiter *waiter)
{
    http_task_wake(&CONTAINER_OF(waiter, struct confirmation, waiter)->task);
}

static void audit(const struct api_call *call, const char *lead)
{
    const struct http_request *request = call->http->request;
    bool is_routine = call->entrance->endpoint->flags & ENDPOINT_IS_ROUTINE;
    struct audit_event event = {is_routine ? "api_use" : "api", "HTTP", call->http->transport->peer,
                                call->user, call->vhost ? call->names[0] : SLICE("")};
    if (strcmp(call->entrance->endpoint->method, "GET") != 0)
        logger_audit(call->broker->logger, LOGGER_INFO, &event, "%s%.*s %.*s", lead,
                     SLICE_ARGS(request->method), SLICE_ARGS(request->path));
}

void api_audit_start(const struct api_call *call)
{
    audit(call, "begins to apply ");
}

static void confirm(struct api_call *call, struct confirmation model, log_position position)
{
    struct confirmation *confirmation = memory_alloc(sizeof *confirmation);
    *confirmation = model;
    confirmation->task.finish = finish;
    confirmation->store = call->broker->store;
    confirmation->position = position;
    waiter_init(&confirmation->waiter, on_committed);
    audit(call, "");
    position = MAX(position, call->broker->definitions_position);
    if (broker_has_committed(call->broker, position)) {
        finish(&confirmation->task, call->http);
        return;
    }
    broker_await_commit(call->broker, &confirmation->waiter, position);
    call->http->task = &confirmation->task;
}

void api_confirm(struct api_call *call, enum http_status status, struct buffer *json,
                 log_position position)
{
    struct confirmation model = {.status = status};
    if (json) {
        model.json = *json;
        *json = (struct buffer){0};
    }
    confirm(call, model, position);
}

void api_confirm_at(struct api_call *call, struct slice location)
{
    struct confirmation model = {.status = HTTP_CREATED};
    put_bytes(&model.location, location);
    confirm(call, model, 0);
}

void api_conclude(struct api_call *call, bool is_done, bool is_new, const struct error *error)
{
    if (is_done)
        api_confirm_put(call, is_new);
    else
        api_refuse_for(call, error);
}
