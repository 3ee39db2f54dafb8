/* Queues and streams. An answer that has ages first waits a moment for those that are on disk. */
#include "admin/consumers.h"
#include "admin/endpoints.h"
#include "admin/fields.h"
#include "admin/listing.h"
#include "admin/queue_access.h"
#include "admin/queue_json.h"
#include "admin/survey.h"

static struct label label_of(void *const path[])
{
    const struct queue *queue = path[1];
    return (struct label){queue->vhost->name, queue->name};
}

static void put_item(struct buffer *json, void *const path[])
{
    json_put_opening(json, NULL, '{');
    queue_json_put(json, path[1]);
    put_u8(json, '}');
}

static bool is_shown_as_stuck(const struct login *login, void *const path[])
{
    return queue_is_shown(login, path) && queue_stuck_reason(path[1]) != NOT_STUCK;
}

static const struct collection all_queues = {
    {walk_vhosts, walk_queues}, label_of, put_item, .is_shown = queue_is_shown};
static const struct collection stuck_queues = {
    {walk_vhosts, walk_queues}, label_of, put_item, .is_shown = is_shown_as_stuck};

struct dated_answer {
    struct api_task task;
    struct survey survey; /* for a list */
    uint64_t deadline_ms; /* for one queue */
};

static struct dated_answer *answer_of(struct api_task *task)
{
    return CONTAINER_OF(task, struct dated_answer, task);
}

static void free_answer(struct api_task *task)
{
    free(answer_of(task));
}

static void answer_later(struct api_call *call, struct dated_answer model)
{
    struct dated_answer *answer = memory_alloc(sizeof *answer);
    *answer = model;
    answer->task.free = free_answer;
    api_task_init(&answer->task, call);
    api_yield(call, &answer->task);
}

static void resume_list(struct api_task *task, struct api_call *call)
{
    struct pace pace = pace_begin(call->admin);
    if (survey_date(&answer_of(task)->survey, call->login, &pace))
        listing_answer_with(call, api_query_flag(call, "stuck") ? &stuck_queues : &all_queues);
    else
        api_yield(call, task);
}

static void list_queues(struct api_call *call)
{
    struct survey survey = survey_begin(call->admin, call->vhost ? &call->vhost->name : NULL);
    answer_later(call, (struct dated_answer){.task.resume = resume_list, .survey = survey});
}

/* Answers the call if there is none. */
static struct queue *find_queue(struct api_call *call)
{
    struct queue *queue = vhost_find_queue(call->vhost, call->names[1]);
    if (queue && queue_is_listed(queue))
        return queue;
    api_not_found(call);
    return NULL;
}

static bool awaits_date(struct queue *queue)
{
    return dating_oldest_ms(queue) == 0 && dating_hurry(queue);
}

static void answer_with_queue(struct api_call *call, struct queue *queue)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    queue_json_put(&json, queue);
    consumers_put_of_queue(&json, queue);
    put_u8(&json, '}');
    api_answer(call, &json);
}

static void resume_get(struct api_task *task, struct api_call *call)
{
    struct queue *queue = find_queue(call);
    if (!queue)
        return;
    if (call->broker->clock->now_ms < answer_of(task)->deadline_ms && dating_hurry(queue))
        api_yield(call, task);
    else
        answer_with_queue(call, queue);
}

static void get_queue(struct api_call *call)
{
    struct queue *queue = find_queue(call);
    uint64_t deadline_ms = call->broker->clock->now_ms + DATING_PATIENCE_MS;
    if (queue && awaits_date(queue))
        answer_later(call,
                     (struct dated_answer){.task.resume = resume_get, .deadline_ms = deadline_ms});
    else if (queue)
        answer_with_queue(call, queue);
}

static struct queue_declaration read_declaration(const struct api_call *call, struct fields *fields,
                                                 struct buffer *arguments)
{
    const char *own_node = call->broker->node_name;
    struct slice name = call->names[1];
    if (name.size == 0)
        fields_fail(fields, "a queue needs a name");
    fields_check_name(fields, name);
    struct slice node = fields_text(fields, "node", own_node, UINT8_MAX);
    if (!slice_equals(node, slice_of_text(own_node)))
        fields_fail(fields, "node is '%.*s'; the only one is %s", SLICE_ARGS(node), own_node);
    if (fields_flag(fields, "exclusive", false))
        fields_fail(fields, "an exclusive queue needs a connection to own it");
    fields_table(fields, "arguments", arguments);
    return (struct queue_declaration){
        .name = name,
        .arguments = buffer_slice(arguments),
        .is_durable = fields_flag(fields, "durable", false),
        .is_auto_delete = fields_flag(fields, "auto_delete", false),
    };
}

static void put_queue(struct api_call *call)
{
    struct fields fields = {.object = call->body};
    struct buffer arguments = {0};
    struct queue_declaration declaration = read_declaration(call, &fields, &arguments);
    bool is_new = !vhost_find_queue(call->vhost, declaration.name);
    bool ok = !fields.failed && client_declare_queue(&call->client, declaration, &fields.error);
    api_conclude(call, ok, is_new, &fields.error);
    buffer_free(&arguments);
}

static void delete_queue(struct api_call *call)
{
    uint64_t message_count;
    struct error error;
    if (!find_queue(call))
        return;
    if (client_delete_queue(&call->client, call->names[1], api_query_flag(call, "if-unused"),
                            api_query_flag(call, "if-empty"), &message_count, &error))
        api_confirm(call, HTTP_NO_CONTENT, NULL, 0);
    else
        api_refuse_for(call, &error);
}

static void purge_queue(struct api_call *call)
{
    struct queue *queue = find_queue(call);
    if (!queue || !api_find_readable_queue(call, queue))
        return;
    if (queue->stream)
        api_refuse(call, HTTP_BAD_REQUEST,
                   "queue.purge not supported by stream queues " RESOURCE_FORMAT,
                   QUEUE_ARGS(queue));
    else
        api_confirm(call, HTTP_NO_CONTENT, NULL, queue_purge(queue));
}

#define QUEUE_PATH "/api/queues/{vhost}/{name}"

const struct endpoint queues_endpoints[] = {
    {"GET", "/api/queues", list_queues, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/queues/detailed", list_queues, .access = HTTP_FOR_MANAGERS},
    {"GET", "/api/queues/{vhost}", list_queues, HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"GET", QUEUE_PATH, get_queue, HTTP_FOR_MANAGERS, .flags = ENDPOINT_OVERSEES},
    {"PUT", QUEUE_PATH, put_queue, HTTP_FOR_MANAGERS, .flags = ENDPOINT_READS_JSON},
    {"DELETE", QUEUE_PATH, delete_queue, .access = HTTP_FOR_MANAGERS},
    {"DELETE", QUEUE_PATH "/contents", purge_queue, .access = HTTP_FOR_MANAGERS},
    {0},
};
