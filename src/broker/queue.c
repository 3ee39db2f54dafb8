#include "broker/queue.h"

#include "broker/cursor.h"
#include "broker/dead_letters.h"
#include "broker/event_buffer.h"
#include "broker/sorter.h"
#include "broker/vhost.h"

static void load_stored(struct queue *queue)
{
    struct lane *lane = &queue->backlog.lanes[LANE_KIND_DURABLE];
    lane->stored = store_find_lane(queue->broker->store, queue->destination.id, lane->kind);
    if (!lane->stored)
        return;
    struct lane_contents contents = store_lane_contents(lane->stored);
    lane_put_stored(lane, contents.numbers, contents.body_bytes);
    queue->numbering[lane->kind].next = contents.next_number;
    queue->numbering[lane->kind].delivered_below = contents.delivered_below;
}

struct queue *queue_new(struct vhost *vhost, uint64_t id,
                        const struct queue_declaration *declaration)
{
    struct queue *queue =
        memory_alloc(sizeof *queue + declaration->name.size + declaration->arguments.size);
    *queue = (struct queue){
        .destination = {.id = id, .is_queue = true, .is_durable = declaration->is_durable},
        .broker = vhost->broker,
        .vhost = vhost,
        .is_auto_delete = declaration->is_auto_delete,
        .owner = declaration->owner,
        .references = 1,
    };
    uint8_t *cursor = queue->bytes;
    queue->name = slice_copy_to(&cursor, declaration->name);
    queue->arguments = slice_copy_to(&cursor, declaration->arguments);
    list_init(&queue->destination.bindings);
    list_init(&queue->owner_link);
    list_init(&queue->consumers);
    list_init(&queue->ready_consumers);
    list_init(&queue->getters);
    list_init(&queue->schedule_link);
    backlog_init(&queue->backlog, queue);
    load_stored(queue);
    queue->dead_letters = dead_letters_new(queue);
    return queue;
}

static void close_lanes(struct queue *queue)
{
    backlog_for_each(lane, &queue->backlog) {
        struct numbering *numbering = &queue->numbering[lane->kind];
        lane_free(lane);
        range_set_free(&numbering->overtaken);
        if (!lane->stored || queue->cursor)
            continue;
        if (lane->kind == LANE_KIND_DURABLE)
            store_lane_set_delivered_below(lane->stored, numbering->delivered_below);
        else
            store_drop_volatile_lane(queue->broker->store, lane->stored);
    }
}

void queue_close(struct queue *queue)
{
    queue->is_deleted = true;
    if (queue->buffer)
        event_buffer_detach(queue->buffer);
    while (!list_is_empty(&queue->consumers)) {
        struct consumer *consumer = LIST_FIRST(&queue->consumers, struct consumer, link);
        consumer_detach(consumer);
        consumer->calls->on_cancelled(consumer);
    }
    if (queue->stream)
        stream_free(queue->stream);
    queue->stream = NULL;
    if (queue->dead_letters)
        dead_letters_free(queue->dead_letters);
    queue->dead_letters = NULL;
    close_lanes(queue);
    list_remove(&queue->owner_link);
    list_remove(&queue->schedule_link);
    waiters_wake(&queue->getters);
}

void queue_unref(struct queue *queue)
{
    if (--queue->references == 0)
        free(queue);
}

uint64_t queue_ready_count(const struct queue *queue)
{
    if (queue->stream)
        return queue->stream->visible_end - queue->stream->first;
    return backlog_count(&queue->backlog) + (queue->sorter ? sorter_count(queue->sorter) : 0);
}

void queue_rest(struct queue *queue)
{
    if (queue->broker->budget.held_bytes >= BUDGET_IDLE_BYTES)
        backlog_for_each(lane, &queue->backlog)
            lane_shed(lane);
}

static struct lane *lane_for(struct queue *queue, const struct message *message)
{
    bool is_durable = message->persistent && queue->destination.is_durable;
    return &queue->backlog.lanes[is_durable ? LANE_KIND_DURABLE : LANE_KIND_VOLATILE];
}

bool queue_needs_disk(struct queue *queue, const struct message *message)
{
    const struct lane *lane = lane_for(queue, message);
    return queue->stream || lane->kind == LANE_KIND_DURABLE || !lane_has_room(lane, message);
}

void queue_admit(struct queue *queue, const struct message *message, struct store_targets *targets)
{
    if (queue->stream) {
        store_targets_push(targets, (struct store_target){queue->stream->lane, queue->stream->end});
        return;
    }
    if (queue->buffer && !event_buffer_wants(queue->buffer, message)) {
        queue->admission = NOT_ADMITTED;
        return;
    }
    struct lane *lane = lane_for(queue, message);
    queue->admission = lane_has_room(lane, message) ? ADMITTED_TO_MEMORY : ADMITTED_TO_DISK;
    if (lane->kind == LANE_KIND_VOLATILE && queue->admission == ADMITTED_TO_MEMORY)
        return;
    if (!lane->stored)
        lane->stored = store_open_lane(queue->broker->store, queue->destination.id, lane->kind);
    store_targets_push(targets,
                       (struct store_target){lane->stored, queue->numbering[lane->kind].next});
}

struct consumer *queue_next_consumer(struct list *ready)
{
    while (!list_is_empty(ready)) {
        struct consumer *consumer = LIST_FIRST(ready, struct consumer, ready_link);
        if (consumer->calls->has_room(consumer))
            return consumer;
        list_remove(&consumer->ready_link);
    }
    return NULL;
}

/* Returns whether it has been delivered before. */
static bool note_delivery(struct queue *queue, struct numbering *numbering, uint64_t number)
{
    if (number >= numbering->delivered_below) {
        if (queue->sorter && number > numbering->delivered_below)
            range_set_add(&numbering->overtaken,
                          (struct range){numbering->delivered_below, number});
        numbering->delivered_below = number + 1;
        return false;
    }
    if (!range_set_intersects(&numbering->overtaken, range_of_one(number)))
        return true;
    range_set_remove(&numbering->overtaken, range_of_one(number));
    return false;
}

/* Whichever backlog it comes from, it is requeued to the queue's own. */
static struct delivery begin_delivery(const struct lane *from, struct entry entry)
{
    struct queue *queue = queue_ref(from->queue);
    return (struct delivery){
        .lane = &queue->backlog.lanes[from->kind],
        .entry = entry,
        .body_size = entry.message->body_size,
        .is_redelivery = note_delivery(queue, &queue->numbering[from->kind], entry.number),
    };
}

static void hand_over(struct list *ready, const struct lane *from, struct entry entry)
{
    struct consumer *consumer = LIST_FIRST(ready, struct consumer, ready_link);
    if (ready->next != ready->previous)
        list_append(ready, list_pop(ready));
    struct delivery delivery = begin_delivery(from, entry);
    consumer->was_served = true;
    consumer->calls->deliver(consumer, &delivery);
}

void queue_serve(struct list *ready, struct lane *lane)
{
    hand_over(ready, lane, lane_pop(lane));
}

static void serve_all(struct list *ready, struct backlog *backlog)
{
    struct lane *lane;
    while (backlog_count(backlog) > 0 && queue_next_consumer(ready) &&
           backlog_next(backlog, &lane) == TAKE_DONE)
        queue_serve(ready, lane);
}

void queue_push(struct queue *queue, struct message *message, log_position position)
{
    if (queue->stream) {
        stream_append(queue->stream, message, position);
        return;
    }
    if (queue->admission == NOT_ADMITTED)
        return;
    struct lane *lane = lane_for(queue, message);
    bool goes_straight =
        backlog_count(&queue->backlog) == 0 && queue_next_consumer(&queue->ready_consumers);
    struct entry entry = {
        .number = queue->numbering[lane->kind].next++,
        .is_stored = lane->kind == LANE_KIND_DURABLE || queue->admission == ADMITTED_TO_DISK,
    };
    if (goes_straight || queue->admission == ADMITTED_TO_MEMORY)
        entry.message = budget_hold(&queue->broker->budget, message);
    if (!entry.is_stored)
        queue->unstored_bytes += message_memory_bytes(message);
    if (goes_straight) {
        hand_over(&queue->ready_consumers, lane, entry);
        return;
    }
    lane_put(lane, entry, message->body_size);
    if (!list_is_empty(&queue->ready_consumers) || queue->sorter)
        queue_schedule(queue);
}

enum take_result queue_take(struct queue *queue, struct delivery *delivery)
{
    struct lane *lane;
    enum take_result result =
        backlog_next(queue->sorter ? sorter_backlog_for_get(queue) : &queue->backlog, &lane);
    if (result == TAKE_DONE)
        *delivery = begin_delivery(lane, lane_pop(lane));
    return result;
}

void queue_await_message(struct queue *queue, struct waiter *waiter)
{
    waiter_join(waiter, &queue->getters);
}

void queue_settle(struct lane *lane, struct entry *entry, size_t body_size)
{
    struct queue *queue = lane->queue;
    if (!entry->is_stored)
        queue->unstored_bytes -= message_memory_bytes(entry->message);
    entry_drop_message(entry, &queue->broker->budget);
    if (!entry->is_stored || queue->is_deleted)
        return;
    if (queue->cursor)
        cursor_settle(queue->cursor, entry->number);
    else
        store_settle(queue->broker->store, lane->stored, range_of_one(entry->number), body_size);
}

struct lane *queue_find_holder(struct queue *queue, enum lane_kind kind, uint64_t number)
{
    if (lane_holds(&queue->backlog.lanes[kind], number))
        return &queue->backlog.lanes[kind];
    return queue->sorter ? sorter_find_holder(queue->sorter, kind, number) : NULL;
}

struct delivery queue_withdraw(struct lane *holder, uint64_t number, size_t body_size)
{
    return (struct delivery){
        .lane = &queue_ref(holder->queue)->backlog.lanes[holder->kind],
        .entry = lane_withdraw(holder, number, body_size),
        .body_size = (uint32_t)body_size,
    };
}

void queue_dispatch(struct queue *queue)
{
    queue_ref(queue); /* a getter that fails may close the connection that owns it */
    waiters_wake(&queue->getters);
    if (queue->dead_letters)
        dead_letters_run(queue->dead_letters);
    if (queue->sorter)
        sorter_dispatch(queue);
    else
        serve_all(&queue->ready_consumers, &queue->backlog);
    if (!queue->sorter && list_is_empty(&queue->ready_consumers) && list_is_empty(&queue->getters))
        backlog_for_each(lane, &queue->backlog)
            lane_repay(lane);
    if (queue->cursor)
        lane_drop_below_floor(&queue->backlog.lanes[LANE_KIND_DURABLE]);
    if (queue->buffer)
        event_buffer_note_drain(queue->buffer);
    queue_unref(queue);
}

void queue_schedule(struct queue *queue)
{
    if (!list_is_linked(&queue->schedule_link))
        list_append(&queue->broker->scheduled_queues, &queue->schedule_link);
}

log_position queue_purge(struct queue *queue)
{
    if (queue->sorter)
        sorter_gather(queue);
    backlog_for_each(lane, &queue->backlog) {
        lane_purge(lane);
        range_set_free(&queue->numbering[lane->kind].overtaken);
    }
    queue_schedule(queue);
    bool has_stored = queue->backlog.lanes[LANE_KIND_DURABLE].stored != NULL;
    return has_stored ? store_sync_all(queue->broker->store) : 0;
}
