/* Messages that come over from another broker, into one queue. They were routed, delayed, checked
 * for duplicates and let in over there, so none of that happens again. The answer says how many of
 * them are on disk, counted from the first: none is dropped, and none pushes another out. */
#include <inttypes.h>

#include "admin/endpoints.h"
#include "base/decimal.h"
#include "broker/bookmark.h"
#include "broker/clearance.h"
#include "broker/limits.h"
#include "broker/sorter.h"
#include "http/response.h"
#include "message/directions.h"
#include "message/parcel.h"
#include "message/properties.h"

struct arrival {
    struct message *message;
    uint64_t place;
};

struct arrivals {
    struct api_task task;
    struct buffer source; /* names the bookmark, if they are from a stream */
    struct error refusal; /* of the first that is not taken, if it has a message */
    bool is_blocked;      /* so the refusal may pass */
    size_t count;
    struct arrival items[PARCELS_MAX];
};

static void free_arrivals(struct api_task *task)
{
    struct arrivals *arrivals = CONTAINER_OF(task, struct arrivals, task);
    for (size_t i = 0; i < arrivals->count; i++)
        message_unref(arrivals->items[i].message);
    buffer_free(&arrivals->source);
    free(arrivals);
}

static uint64_t body_max_bytes(const struct api_call *call)
{
    uint64_t max_bytes = call->admin->config->amqp.max_message_size_bytes;
    return call->http->transport->is_owner
               ? max_bytes
               : MIN(max_bytes, PARCELS_MAX_BYTES - PARCELS_USUAL_BYTES - PARCEL_HEAD_MAX_BYTES);
}

/* So that its counts go on here. */
static bool has_history(struct slice properties)
{
    struct field field;
    if (!properties_find_header(properties, SLICE("x-death"), &field) || field.kind != FIELD_ARRAY)
        return false;
    for (struct reader entries = reader_of(field.bytes); array_next(&entries, &field);)
        if (field.kind != FIELD_TABLE)
            return false;
    return true;
}

/* As for a publisher: CC and BCC are routed again if the message becomes a dead letter. */
static bool check_properties(struct slice properties, struct error *error)
{
    if (properties.size > PARCEL_HEAD_MAX_BYTES)
        return error_set(error, "the properties have %zu bytes, and the limit is %d",
                         properties.size, PARCEL_HEAD_MAX_BYTES);
    if (!properties_validate(properties, error) || !directions_check(properties, error))
        return false;
    struct slice expiration = properties_get(properties, PROPERTY_EXPIRATION);
    uint64_t ttl_ms;
    bool is_negative;
    return !properties_have(properties, PROPERTY_EXPIRATION) ||
           (decimal_parse_signed(expiration, &ttl_ms, &is_negative) && !is_negative &&
            ttl_ms <= DURATION_MAX_MS) ||
           error_set(error, "the expiration is not 0 to %" PRId64 " milliseconds", DURATION_MAX_MS);
}

static struct message *unpack(const struct parcel *parcel, uint64_t max_bytes, struct error *error)
{
    if (!check_properties(parcel->properties, error))
        return NULL;
    struct message *message = parcel->body.size > max_bytes
                                  ? NULL
                                  : message_new(parcel->exchange, parcel->routing_key,
                                                parcel->properties, parcel->body.size);
    if (!message) {
        error_format(error, 0, "a body of %zu bytes is too large", parcel->body.size);
        return NULL;
    }
    slice_copy(message_body_space(message), parcel->body);
    message->has_died = has_history(parcel->properties);
    /* Whatever its delivery mode: the other broker is about to forget it. */
    message->persistent = true;
    return message;
}

static bool read_parcels(struct arrivals *arrivals, const struct api_call *call)
{
    struct reader rest = reader_of(call->http->request->body);
    while (rest.left > 0 && !arrivals->refusal.message[0]) {
        struct parcel parcel = parcel_read(&rest);
        if (rest.failed || arrivals->count == PARCELS_MAX)
            return false;
        struct message *message = unpack(&parcel, body_max_bytes(call), &arrivals->refusal);
        if (message)
            arrivals->items[arrivals->count++] = (struct arrival){message, parcel.place};
    }
    return true;
}

static struct clearance clear(struct arrivals *arrivals, struct queue *queue)
{
    if (queue->broker->flow.memory_reason)
        return (struct clearance){DEFERRED, queue->broker->flow.memory_reason, 0};
    struct client client;
    struct route route = {0};
    struct demand demand = {.is_last = true};
    client_init(&client, queue->vhost, &login_of_broker);
    destinations_push(&route.queues, &queue_ref(queue)->destination);
    for (size_t i = 0; i < arrivals->count; i++) {
        demand_add(&demand, &client, arrivals->items[i].message, &route);
        arrivals->items[i].message->due_ms = 0; /* its x-delay has passed */
    }
    route_free(&route);
    struct clearance clearance = client_clear_all(&client, &demand);
    if (clearance.verdict == CLEARED_AS_DEAD_LETTERS)
        return (struct clearance){REFUSED, BACKLOG_QUOTA_REASON, 0};
    return clearance;
}

/* By the queue's id, so that a stream which is made anew is also copied anew. */
static struct bookmark *find_bookmark(const struct arrivals *arrivals, const struct queue *queue,
                                      bool makes)
{
    if (arrivals->source.size == 0)
        return NULL;
    struct buffer name = {0};
    buffer_printf(&name, "migrate/%" PRIu64 "/", queue->destination.id);
    put_bytes(&name, buffer_slice(&arrivals->source));
    struct bookmark *bookmark = makes ? bookmark_open(queue->vhost, buffer_slice(&name), 0)
                                      : bookmark_find(queue->vhost, buffer_slice(&name));
    buffer_free(&name);
    return bookmark;
}

static bool has_room(struct queue *queue, const struct message *message)
{
    if (!queue->rules || !limits_bound_length(queue->rules))
        return true;
    queue_feed_consumers(queue);
    return limits_have_room(queue->rules, message->body_size);
}

/* In one group with the bookmark, so that a crash can't make a stream's copy repeat any. */
static size_t enqueue(struct arrivals *arrivals, struct queue *queue, size_t log_bytes)
{
    struct bookmark *bookmark = find_bookmark(arrivals, queue, true);
    uint64_t place = bookmark ? bookmark->since_ms : 0;
    struct publication publication = {0};
    size_t taken = 0;
    store_group_begin(queue->broker->store, log_bytes);
    for (; taken < arrivals->count && has_room(queue, arrivals->items[taken].message); taken++) {
        const struct arrival *item = &arrivals->items[taken];
        if (bookmark && item->place <= place)
            continue;
        place = item->place;
        publish_to_one(queue, &(struct intake){.message = item->message,
                                               .publication = &publication,
                                               .is_return = true,
                                               .is_moved = true});
    }
    if (bookmark)
        bookmark_advance(bookmark, place);
    store_group_end(queue->broker->store);
    if (taken < arrivals->count)
        error_format(&arrivals->refusal, 0, "the queue is at its length limit");
    return taken;
}

static void put_limit(struct buffer *json, const char *name, uint64_t limit, uint64_t used)
{
    if (limit == UNLIMITED)
        json_put_text(json, name, NULL);
    else
        json_put_number(json, name, limit - MIN(used, limit));
}

static void put_room(struct buffer *json, struct queue *queue)
{
    uint64_t count = 0;
    uint64_t bytes = 0;
    const struct backlog *backlog;
    for (size_t i = 0; (backlog = queue_backlog_at(queue, i)); i++) {
        count += backlog_count(backlog);
        bytes += backlog_body_bytes(backlog);
    }
    put_limit(json, "room", queue->rules ? queue->rules->terms.max_length : UNLIMITED, count);
    put_limit(json, "room_bytes", queue->rules ? queue->rules->terms.max_bytes : UNLIMITED, bytes);
}

static void answer(const struct arrivals *arrivals, struct api_call *call, struct queue *queue,
                   size_t taken)
{
    const struct bookmark *bookmark = find_bookmark(arrivals, queue, false);
    const char *reason = arrivals->refusal.message;
    struct buffer json = {0};
    json_put_opening(&json, NULL, '{');
    json_put_number(&json, "taken", taken);
    json_put_text(&json, "reason", *reason ? reason : NULL);
    json_put_flag(&json, "blocked", arrivals->is_blocked);
    json_put_number(&json, "place", bookmark ? bookmark->since_ms : 0);
    json_put_number(&json, "max_body_bytes", body_max_bytes(call));
    put_room(&json, queue);
    put_u8(&json, '}');
    api_confirm(call, HTTP_OK, &json, taken > 0 ? store_sync_all(call->broker->store) : 0);
}

static void resume(struct api_task *task, struct api_call *call)
{
    struct arrivals *arrivals = CONTAINER_OF(task, struct arrivals, task);
    struct queue *queue = vhost_find_queue(call->vhost, call->names[1]);
    if (!queue) {
        api_not_found(call);
        return;
    }
    if (queue->owner || queue->buffer) {
        api_refuse(call, HTTP_BAD_REQUEST, "the queue belongs to a connection");
        return;
    }
    struct clearance clearance = clear(arrivals, queue);
    const char *disk_reason = call->broker->flow.disk_reason;
    if (arrivals->count == 0 && disk_reason)
        clearance = (struct clearance){DEFERRED, disk_reason, 0};
    if (clearance.verdict == DEFERRED && !clearance.reason) {
        waiter_join(&task->waiter, &call->broker->flow.waiters);
        api_wait(call, task);
        return;
    }
    bool is_cleared = clearance.verdict == CLEARED;
    arrivals->is_blocked = !is_cleared;
    if (!is_cleared)
        error_format(&arrivals->refusal, 0, "%s", clearance.reason);
    answer(arrivals, call, queue,
           is_cleared && arrivals->count > 0 ? enqueue(arrivals, queue, clearance.log_bytes) : 0);
}

static void receive(struct api_call *call)
{
    struct arrivals *arrivals = memory_zalloc(sizeof *arrivals);
    arrivals->task = (struct api_task){.resume = resume, .free = free_arrivals};
    http_put_parameter(&arrivals->source, call->http->request, "source");
    if (arrivals->source.size > UINT8_MAX) {
        api_refuse(call, HTTP_BAD_REQUEST, "source is longer than %d bytes", UINT8_MAX);
    } else if (!read_parcels(arrivals, call)) {
        api_refuse(call, HTTP_BAD_REQUEST, "the body is not up to %d whole messages", PARCELS_MAX);
    } else {
        api_task_init(&arrivals->task, call);
        api_yield(call, &arrivals->task);
        return;
    }
    free_arrivals(&arrivals->task);
}

const struct endpoint arrivals_endpoints[] = {
    {"POST", "/api/queues/{vhost}/{name}/arrivals", receive, HTTP_FOR_ADMINISTRATORS,
     ENDPOINT_OVERSEES | ENDPOINT_IS_ROUTINE | ENDPOINT_TAKES_ANY_MESSAGE, PARCELS_MAX_BYTES},
    {0},
};
