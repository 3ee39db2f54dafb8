/* One call of the management API. By the time that a handler runs, the user's tags, the virtual
 * host and the body's syntax have been checked. It ends with one answer, or with api_wait. */
#pragma once

#include <jansson.h>

#include "admin/admin.h"
#include "base/json_text.h"
#include "broker/client.h"

struct api_call;

enum endpoint_flag {
    /* Without this, the user needs permissions in the path's {vhost}, and acts as `call->client`.
     * With it, administrators are let in too, and there is no client. */
    ENDPOINT_OVERSEES = 1,
    /* The body must be a JSON object, or nothing, which counts as an empty one. */
    ENDPOINT_READS_JSON = 2,
    /* It changes no definition and destroys nothing, so the audit trail counts it as routine. */
    ENDPOINT_IS_ROUTINE = 4,
    /* Like ENDPOINT_OVERSEES, and for monitors too. */
    ENDPOINT_MONITORS = 8,
    /* On the local socket, its body may be larger by the largest message that there can be. */
    ENDPOINT_TAKES_ANY_MESSAGE = 16,
};

struct endpoint {
    const char *method;
    const char *path;
    void (*handle)(struct api_call *call);
    enum http_access access;
    unsigned flags;
    size_t body_max_bytes; /* 0 for the usual */
};

/* The context of an HTTP route: which row of which broker it stands for. */
struct entrance {
    struct admin *admin;
    const struct endpoint *endpoint;
};

struct api_call {
    struct admin *admin;
    struct broker *broker;
    struct http_call *http;
    struct login *login;
    struct slice names[HTTP_PATH_NAMES_MAX]; /* of the path, decoded */
    size_t name_count;
    struct vhost *vhost; /* if the first of them is {vhost} */
    struct client client;
    json_t *body;

    const struct entrance *entrance;
    struct slice user; /* which lasts even if the call deletes that user */
};

/* For `route->handle`, with a `struct entrance` as the context. */
void api_handle(void *context, struct http_call *http);

/* Whether the query has `name=true`. */
bool api_query_flag(const struct api_call *call, const char *name);
/* Leaves `*value` alone if the query lacks it. */
bool api_query_number(const struct api_call *call, const char *name, uint64_t *value,
                      struct error *error);
/* Whether that user has permissions there. */
bool api_may_enter(const struct login *login, const struct vhost *vhost);

/* The answers. Those that take `json` free it. This one heeds the query's `columns`. */
void api_answer(struct api_call *call, struct buffer *json);
/* For a change: audits it, and answers once the definitions and `position` are committed. `json`
 * may be NULL. */
void api_confirm(struct api_call *call, enum http_status status, struct buffer *json,
                 log_position position);
/* Likewise, with 201 and a Location. */
void api_confirm_at(struct api_call *call, struct slice location);
__attribute__((format(printf, 3, 4))) void
api_refuse(struct api_call *call, enum http_status status, const char *format, ...);
/* By its code, if that is an `enum refusal`; otherwise 400. */
void api_refuse_for(struct api_call *call, const struct error *error);
void api_not_found(struct api_call *call);
/* The body of a refusal, for a stream. */
void api_put_refusal(struct buffer *json, enum http_status status, const char *reason);

static inline void api_confirm_put(struct api_call *call, bool is_new)
{
    api_confirm(call, is_new ? HTTP_CREATED : HTTP_NO_CONTENT, NULL, 0);
}

/* As api_confirm_put, or unless it `is_done`, as api_refuse_for. */
void api_conclude(struct api_call *call, bool is_done, bool is_new, const struct error *error);
/* For a change that takes several turns. It may never come to its answer, which is audited too. */
void api_audit_start(const struct api_call *call);

/* An answer that has to wait. A handler embeds one in its own struct, and sets the two calls. */
struct api_task {
    /* With a fresh call, checked like the first and without a body. It answers, or waits again. */
    void (*resume)(struct api_task *task, struct api_call *call);
    /* After the answer; or instead, if the client, its rights or its patience are gone. */
    void (*free)(struct api_task *task);
    struct waiter waiter; /* resumes it when woken */

    struct http_task http;
    const struct entrance *entrance;
    struct timer next_turn;
    bool is_woken;
};

/* Once, before its waiter is used. */
void api_task_init(struct api_task *task, const struct api_call *call);
/* Until its waiter is woken or api_wake is called, for ten seconds at most. */
void api_wait(struct api_call *call, struct api_task *task);
/* Until others have had a turn. */
void api_yield(struct api_call *call, struct api_task *task);
/* It resumes in a later turn, so this is safe from anywhere. */
void api_wake(struct api_task *task);
