/* Sending a queue's dead letters back. All of them go one by one, each in a group of the log. A
 * selection is read first, and goes in one group. */
#include "admin/endpoints.h"
#include "admin/message_json.h"
#include "admin/pace.h"
#include "admin/queue_access.h"
#include "base/json_tree.h"
#include "broker/move.h"
#include "broker/revival.h"

enum {
    SELECTION_COUNT_MAX = 1000,
    SELECTION_MAX_BYTES = 8 * MIB, /* unless it is one message */
    REASONS_MAX = SELECTION_COUNT_MAX,
    TURN_BYTES = 2 * MIB,
};

static const struct {
    const char *code;
    const char *words;
} causes[REVIVAL_RESULT_COUNT] = {
    [REVIVAL_NOT_READY] = {"not_found", "it is not among the queue's ready messages"},
    [REVIVAL_NO_HISTORY] = {"no_x_death", "it has no x-death header that names a queue"},
    [REVIVAL_NO_RIGHT] = {"access_refused", "the user may not write it to its queue"},
    [REVIVAL_NO_QUEUE] = {"queue_gone", "its queue no longer exists"},
    [REVIVAL_SAME_QUEUE] = {"same_queue", "this is the queue that it died in"},
    [REVIVAL_STREAM] = {"stream", "it came from a stream, whose readers would all get it again"},
    [REVIVAL_FULL] = {"queue_full", "its queue is full"},
};

struct choice {
    struct message_id id;
    bool is_found;
};

DEFINE_DEQUE(choices, struct choice);
DEFINE_DEQUE(sightings, struct sighting);

struct redrive {
    struct api_task task;
    struct browser browser;
    struct range_set full_queues;
    uint64_t counts[REVIVAL_RESULT_COUNT];
    uint64_t skipped_count;
    struct buffer reasons; /* an open array */

    bool is_selection;
    struct choices choices;
    struct sightings chosen; /* with a reference to each message */
    size_t chosen_bytes;
    size_t size_bound;
};

/* `letter` may be NULL. */
static void note(struct redrive *redrive, const struct message_id *id, const struct message *letter,
                 enum revival_result result)
{
    redrive->counts[result]++;
    if (result == REVIVED || redrive->skipped_count++ >= REASONS_MAX)
        return;
    struct buffer *json = &redrive->reasons;
    struct origin origin;
    json_put_opening(json, NULL, '{');
    json_put_message_id(json, "id", id);
    json_put_text(json, "cause", causes[result].code);
    json_put_text(json, "reason", causes[result].words);
    if (letter && deaths_find_origin(letter, &origin))
        json_put_string(json, "queue", origin.queue);
    put_u8(json, '}');
}

static void send_back(struct redrive *redrive, const struct api_call *call,
                      const struct sighting *letter)
{
    struct message_id id = sighting_id(letter);
    enum revival_result result = revival_attempt(&call->client, letter, &redrive->full_queues);
    if (result == REVIVAL_NO_RIGHT && redrive->counts[result] == 0)
        login_audit(call->login, LOGGER_WARN, "access_refused",
                    "write access refused for some dead letters of " RESOURCE_FORMAT,
                    QUEUE_ARGS(letter->lane->queue));
    note(redrive, &id, result == REVIVED ? NULL : letter->message, result);
}

/* If not, the task is woken when it is worth asking again. */
static bool has_room(struct redrive *redrive, struct broker *broker, size_t size_bound)
{
    struct list *waiters = move_find_wait(broker, size_bound);
    if (waiters)
        waiter_join(&redrive->task.waiter, waiters);
    return !waiters;
}

static bool ids_equal(const struct message_id *a, const struct message_id *b)
{
    return a->number == b->number && a->arrival_ms == b->arrival_ms && a->kind == b->kind &&
           a->priority == b->priority;
}

static struct choice *find_choice(const struct redrive *redrive, const struct message_id *id)
{
    for (size_t i = 0; i < choices_count(&redrive->choices); i++)
        if (ids_equal(&choices_at(&redrive->choices, i)->id, id))
            return choices_at(&redrive->choices, i);
    return NULL;
}

static void keep_if_chosen(struct redrive *redrive, const struct sighting *letter)
{
    struct message_id id = sighting_id(letter);
    struct choice *choice = find_choice(redrive, &id);
    if (!choice)
        return;
    choice->is_found = true;
    sightings_push(&redrive->chosen, *letter);
    redrive->chosen_bytes += message_memory_bytes(message_ref(letter->message));
    redrive->size_bound += revival_size_bound(letter->message);
}

static bool is_too_large(const struct redrive *redrive)
{
    return redrive->chosen_bytes > SELECTION_MAX_BYTES && sightings_count(&redrive->chosen) > 1;
}

static enum browse_result go_on(struct redrive *redrive, const struct api_call *call)
{
    size_t turn_bytes = 0;
    for (struct pace pace = pace_begin(call->admin);
         turn_bytes < TURN_BYTES && !is_too_large(redrive) && pace_allows(&pace);) {
        struct sighting letter;
        enum browse_result result = browser_next(&redrive->browser, &letter);
        if (result == BROWSE_BUSY)
            continue;
        if (result != BROWSE_FOUND)
            return result;
        turn_bytes += message_memory_bytes(letter.message);
        if (redrive->is_selection)
            keep_if_chosen(redrive, &letter);
        else if (has_room(redrive, call->broker, revival_size_bound(letter.message)))
            send_back(redrive, call, &letter);
        else
            return BROWSE_LATER;
        browser_pass(&redrive->browser, &letter);
    }
    return BROWSE_BUSY;
}

/* Returns false if it has to wait. */
static bool send_chosen_back(struct redrive *redrive, const struct api_call *call)
{
    struct store *store = call->broker->store;
    if (!has_room(redrive, call->broker, redrive->size_bound))
        return false;
    store_group_begin(store, redrive->size_bound);
    for (size_t i = 0; i < sightings_count(&redrive->chosen); i++)
        send_back(redrive, call, sightings_at(&redrive->chosen, i));
    store_commit_all(store);
    store_group_end(store);
    for (size_t i = 0; i < choices_count(&redrive->choices); i++)
        if (!choices_at(&redrive->choices, i)->is_found)
            note(redrive, &choices_at(&redrive->choices, i)->id, NULL, REVIVAL_NOT_READY);
    return true;
}

static void answer(struct redrive *redrive, struct api_call *call)
{
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    json_put_number(&json, "redriven", redrive->counts[REVIVED]);
    json_put_number(&json, "skipped", redrive->skipped_count);
    json_put_opening(&json, "causes", '{');
    for (size_t i = REVIVED + 1; i < COUNT_OF(causes); i++)
        if (redrive->counts[i] > 0)
            json_put_number(&json, causes[i].code, redrive->counts[i]);
    put_u8(&json, '}');
    json_put_raw(&json, "reasons", buffer_slice(&redrive->reasons));
    put_bytes(&json, SLICE("]}"));
    api_confirm(call, HTTP_OK, &json, broker_commit_all(call->broker));
}

static void resume(struct api_task *task, struct api_call *call)
{
    struct redrive *redrive = CONTAINER_OF(task, struct redrive, task);
    const struct view *view = &redrive->browser.view;
    if (!api_find_readable_queue(call, view->queue))
        return;
    enum browse_result result = go_on(redrive, call);
    if (is_too_large(redrive))
        api_refuse(call, HTTP_BAD_REQUEST,
                   "these messages have more than the %d bytes that go back in one piece",
                   SELECTION_MAX_BYTES);
    else if (result == BROWSE_UNREADABLE)
        api_refuse_unreadable(call, view->queue, view->error.message);
    else if (result == BROWSE_BUSY)
        api_yield(call, task);
    else if (result == BROWSE_LATER || (redrive->is_selection && !send_chosen_back(redrive, call)))
        api_wait(call, task);
    else
        answer(redrive, call);
}

static void free_redrive(struct api_task *task)
{
    struct redrive *redrive = CONTAINER_OF(task, struct redrive, task);
    while (sightings_count(&redrive->chosen) > 0)
        message_unref(sightings_pop_last(&redrive->chosen).message);
    sightings_free(&redrive->chosen);
    choices_free(&redrive->choices);
    buffer_free(&redrive->reasons);
    range_set_free(&redrive->full_queues);
    browser_free(&redrive->browser);
    free(redrive);
}

static void read_ids(struct redrive *redrive, struct fields *fields, const json_t *ids)
{
    if (!json_is_array(ids))
        fields_fail(fields, "'ids' must be a list");
    if (json_array_size(ids) > SELECTION_COUNT_MAX)
        fields_fail(fields, "'ids' has %zu items, and the limit is %d", json_array_size(ids),
                    SELECTION_COUNT_MAX);
    for (size_t i = 0; i < json_array_size(ids) && !fields->failed; i++) {
        struct message_id id;
        if (!message_id_read(json_slice(json_array_get(ids, i)), &id)) {
            fields_fail(fields, "item %zu of 'ids' is not the id of a message", i + 1);
        } else if (!find_choice(redrive, &id)) {
            choices_push(&redrive->choices, (struct choice){id, false});
            browser_add(&redrive->browser, &id);
        }
    }
}

static void read_request(struct redrive *redrive, struct fields *fields)
{
    const struct queue *queue = redrive->browser.view.queue;
    const json_t *ids = fields_find(fields, "ids");
    redrive->is_selection = ids != NULL;
    if (queue->stream)
        fields_fail(fields, RESOURCE_FORMAT " is a stream, which no message can leave",
                    QUEUE_ARGS(queue));
    else if (fields_flag(fields, "all", false) == redrive->is_selection)
        fields_fail(fields, "give either \"all\": true or a list of 'ids'");
    else if (ids)
        read_ids(redrive, fields, ids);
    else
        browser_add_all(&redrive->browser);
}

static void begin_redrive(struct api_call *call)
{
    struct queue *queue = api_find_readable_queue(call, NULL);
    if (!queue)
        return;
    struct redrive *redrive = memory_alloc(sizeof *redrive);
    *redrive = (struct redrive){.task = {.resume = resume, .free = free_redrive}};
    api_task_init(&redrive->task, call);
    browser_init(&redrive->browser, queue, &redrive->task.waiter, SIZE_MAX);
    put_u8(&redrive->reasons, '[');
    struct fields fields = {.object = call->body};
    read_request(redrive, &fields);
    if (fields.failed) {
        api_refuse_for(call, &fields.error);
        free_redrive(&redrive->task);
        return;
    }
    /* It may never come to the answer, which is audited too. */
    if (!redrive->is_selection)
        login_audit(call->login, LOGGER_INFO, "api", "begins to redrive " RESOURCE_FORMAT,
                    QUEUE_ARGS(queue));
    api_yield(call, &redrive->task);
}

const struct endpoint redrive_endpoints[] = {
    {"POST", "/api/queues/{vhost}/{name}/redrive", begin_redrive, .access = HTTP_FOR_MANAGERS,
     .flags = ENDPOINT_READS_JSON},
    {0},
};
