/* Getting messages. Those that are to leave their queue stay unacknowledged while the answer is
 * sent, and go back if the client hangs up. The answer's last byte waits for the commit. */
#include "admin/exhibit.h"
#include "admin/fields.h"
#include "admin/messages.h"
#include "admin/pace.h"
#include "admin/queue_access.h"
#include "http/response.h"

static const struct {
    const char *name;
    delivery_outcome *outcome;
} ackmodes[] = {
    {"ack_requeue_true", delivery_requeue},
    {"ack_requeue_false", delivery_settle_no_ack},
    {"reject_requeue_true", delivery_requeue},
    {"reject_requeue_false", delivery_reject},
};

DEFINE_DEQUE(deliveries, struct delivery);

/* The answer outlasts the task that gathers it. */
struct haul {
    struct http_stream stream;
    struct exhibit exhibit;
    struct queue *queue;
    struct deliveries deliveries;
    delivery_outcome *outcome;
    struct transport *transport;
    log_position position;
    bool has_opened;
    bool has_idled; /* for a turn, after the last message was sent */
};

struct get {
    struct api_task task;
    struct waiter getter;
    struct haul *haul; /* NULL once it is being sent */
    uint64_t wanted_count;
};

static void end_deliveries(struct haul *haul, delivery_outcome *outcome)
{
    while (deliveries_count(&haul->deliveries) > 0) {
        struct delivery delivery = deliveries_pop_first(&haul->deliveries);
        outcome(&delivery);
    }
    if (outcome == delivery_reject)
        delivery_end_rejections(queue_ref(haul->queue));
}

static bool produce(struct http_stream *stream, const struct login *login, struct buffer *part)
{
    (void)login;
    struct haul *haul = CONTAINER_OF(stream, struct haul, stream);
    struct broker *broker = haul->queue->broker;
    if (!haul->has_opened)
        put_u8(part, '[');
    haul->has_opened = true;
    if (exhibit_put_some(&haul->exhibit, part))
        return true;
    if (deliveries_count(&haul->deliveries) > 0) {
        /* Timers come before input, so only an idle turn is sure to have shown a hang-up. */
        if (part->size > 0 || !haul->has_idled) {
            haul->has_idled = part->size == 0;
            return true;
        }
        end_deliveries(haul, haul->outcome);
        haul->position = broker_commit_all(broker);
    }
    if (!broker_has_committed(broker, haul->position))
        return true;
    put_u8(part, ']');
    return false;
}

static void free_haul(struct http_stream *stream)
{
    struct haul *haul = CONTAINER_OF(stream, struct haul, stream);
    haul->transport->is_blocked = false;
    end_deliveries(haul, delivery_requeue);
    deliveries_free(&haul->deliveries);
    exhibit_free(&haul->exhibit);
    queue_unref(haul->queue);
    free(haul);
}

static enum take_result take_one(struct get *get)
{
    struct haul *haul = get->haul;
    struct delivery delivery;
    if (get->wanted_count == 0 || exhibit_is_full(&haul->exhibit) || haul->queue->is_deleted)
        return TAKE_EMPTY;
    enum take_result result = queue_take(haul->queue, &delivery);
    if (result == TAKE_LATER)
        queue_await_message(haul->queue, &get->getter);
    if (result != TAKE_DONE)
        return result;
    json_put_number(exhibit_add(&haul->exhibit, &delivery), "message_count",
                    queue_ready_count(haul->queue));
    deliveries_push(&haul->deliveries, delivery);
    get->wanted_count--;
    return TAKE_DONE;
}

/* By the task's turn, the queue may have given up a message that it has no memory for. */
static void on_message_read(struct waiter *waiter)
{
    struct get *get = CONTAINER_OF(waiter, struct get, getter);
    if (take_one(get) != TAKE_LATER)
        api_wake(&get->task);
}

static void answer(struct get *get, struct api_call *call)
{
    struct haul *haul = get->haul;
    get->haul = NULL;
    login_audit(call->login, LOGGER_INFO, "api", "POST %.*s",
                SLICE_ARGS(call->http->request->path));
    if (haul->outcome == delivery_requeue)
        end_deliveries(haul, delivery_requeue);
    http_advance(call->http, &haul->stream);
}

static void resume(struct api_task *task, struct api_call *call)
{
    struct get *get = CONTAINER_OF(task, struct get, task);
    if (!api_find_readable_queue(call, get->haul->queue))
        return;
    enum take_result result = TAKE_DONE;
    for (struct pace pace = pace_begin(call->admin); result == TAKE_DONE && pace_allows(&pace);)
        result = take_one(get);
    if (result == TAKE_DONE)
        api_yield(call, task);
    else if (result == TAKE_LATER)
        api_wait(call, task);
    else if (result == TAKE_UNREADABLE && deliveries_count(&get->haul->deliveries) == 0)
        api_refuse_unreadable(call, get->haul->queue, NULL);
    else
        answer(get, call);
}

static void free_get(struct api_task *task)
{
    struct get *get = CONTAINER_OF(task, struct get, task);
    waiter_cancel(&get->getter);
    if (get->haul)
        free_haul(&get->haul->stream);
    free(get);
}

static delivery_outcome *read_ackmode(struct fields *fields)
{
    struct slice name = fields_text(fields, "ackmode", NULL, UINT8_MAX);
    for (size_t i = 0; i < COUNT_OF(ackmodes); i++)
        if (slice_equals(name, slice_of_text(ackmodes[i].name)))
            return ackmodes[i].outcome;
    fields_fail(fields,
                "'ackmode' is '%.*s'; use ack_requeue_true, ack_requeue_false, "
                "reject_requeue_true or reject_requeue_false",
                SLICE_ARGS(name));
    return NULL;
}

static void read_request(struct get *get, struct fields *fields)
{
    struct haul *haul = get->haul;
    haul->outcome = read_ackmode(fields);
    if (!fields_find(fields, "count"))
        fields_fail(fields, "'count' is missing");
    get->wanted_count = (uint64_t)fields_integer(fields, "count", 0, 0, INT64_MAX);
    haul->exhibit.body_max_bytes =
        (size_t)fields_integer(fields, "truncate", INT64_MAX, 0, INT64_MAX);
    struct slice encoding = fields_text(fields, "encoding", NULL, UINT8_MAX);
    haul->exhibit.is_all_base64 = slice_equals(encoding, SLICE("base64"));
    if (!haul->exhibit.is_all_base64 && !slice_equals(encoding, SLICE("auto")))
        fields_fail(fields, "'encoding' is '%.*s'; use auto or base64", SLICE_ARGS(encoding));
    if (haul->queue->stream)
        fields_fail(fields, RESOURCE_FORMAT " is a stream; peek at its messages instead",
                    QUEUE_ARGS(haul->queue));
}

void api_get_messages(struct api_call *call)
{
    struct queue *queue = api_find_readable_queue(call, NULL);
    struct exhibit exhibit;
    if (!queue || !exhibit_init(&exhibit, call))
        return;
    struct get *get = memory_alloc(sizeof *get);
    *get = (struct get){.task = {.resume = resume, .free = free_get},
                        .haul = memory_alloc(sizeof *get->haul)};
    *get->haul = (struct haul){
        .stream = {.produce = produce,
                   .free = free_haul,
                   .status = HTTP_OK,
                   .content_type = "application/json"},
        .exhibit = exhibit,
        .queue = queue_ref(queue),
        .transport = call->http->transport,
    };
    waiter_init(&get->getter, on_message_read);
    struct fields fields = {.object = call->body};
    read_request(get, &fields);
    if (fields.failed) {
        api_refuse_for(call, &fields.error);
        free_get(&get->task);
        return;
    }
    /* Only this makes a hang-up count before a write has failed. */
    call->http->transport->is_blocked = get->haul->outcome != delivery_requeue;
    api_task_init(&get->task, call);
    api_yield(call, &get->task);
}
