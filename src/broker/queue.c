#include "broker/queue.h"

#include "broker/cursor.h"
#include "broker/dead_letters.h"
#include "broker/event_buffer.h"
#include "broker/limits.h"
#include "broker/returns.h"
#include "broker/sorter.h"
#include "broker/vhost.h"

void queue_load_stored(struct queue *queue)
{
    unsigned max_priority = queue->rules ? queue->rules->terms.max_priority : 0;
    for (unsigned priority = 0; priority <= max_priority; priority++) {
        struct store_lane *stored = store_find_ranked_lane(
            queue->broker->store, queue->destination.id, LANE_KIND_DURABLE, (uint8_t)priority);
        if (!stored)
            continue;
        struct lane *lane = backlog_lane(&queue->backlog, LANE_KIND_DURABLE, (uint8_t)priority);
        struct lane_contents contents = store_lane_contents(stored);
        lane_adopt(lane, stored);
        if (contents.may_expire)
            rules_of(queue)->may_expire = true;
        if (notes_count(contents.notes) > 0)
            returns_restore(rules_of(queue), lane, contents.notes);
    }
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
    list_init(&queue->dating.link);
    list_init(&queue->schedule_link);
    backlog_init(&queue->backlog, queue);

    return queue;
}

static void close_lanes(struct queue *queue)
{
    backlog_for_each(lane, &queue->backlog) {
        lane_free(lane);
        if (!lane->stored || queue->cursor)
            continue;
        if (lane->kind == LANE_KIND_DURABLE)
            store_lane_set_delivered_below(lane->stored, lane->numbering.delivered_below);
        else
            store_drop_volatile_lane(queue->broker->store, lane->stored);
    }
}

void queue_dismiss_clients(struct queue *queue)
{
    queue->is_deleted = true;
    dating_cancel(queue);
    if (queue->buffer)
        event_buffer_detach(queue->buffer);
    while (!list_is_empty(&queue->consumers)) {
        struct consumer *consumer = LIST_FIRST(&queue->consumers, struct consumer, link);
        consumer_detach(consumer);
        consumer->calls->on_cancelled(consumer);
    }
    list_remove(&queue->owner_link);
}

void queue_close(struct queue *queue)
{
    queue_dismiss_clients(queue);
    if (queue->stream)
        stream_free(queue->stream);
    queue->stream = NULL;
    if (queue->rules)
        rules_free(queue->rules);
    queue->rules = NULL;
    close_lanes(queue);
    list_remove(&queue->schedule_link);
    waiters_wake(&queue->getters);
}

void queue_unref(struct queue *queue)
{
    if (--queue->references > 0)
        return;
    backlog_free(&queue->backlog);
    free(queue);
}

uint64_t queue_ready_count(const struct queue *queue)
{
    if (queue->stream)
        return queue->stream->visible_end - queue->stream->first;
    return queue->rules ? limits_ready_count(queue->rules) : queue_count_with_piles(queue);
}

uint64_t queue_waiting_count(const struct queue *queue)
{
    return queue_ready_count(queue) + (queue->rules ? rules_waiting_count(queue->rules) : 0);
}

bool queue_is_unreadable(struct queue *queue)
{
    struct backlog *backlog;
    for (size_t i = 0; (backlog = queue_backlog_at(queue, i)); i++)
        if (backlog_is_failing(backlog))
            return true;
    return false;
}

uint32_t queue_shown_consumer_count(const struct queue *queue)
{
    bool shows_one = queue->rules && queue->rules->terms.is_quorum &&
                     queue->rules->terms.has_single_active_consumer;
    return shows_one ? MIN(queue->consumer_count, 1) : queue->consumer_count;
}

uint64_t queue_consumer_timeout_ms(const struct queue *queue)
{
    if (queue->cursor)
        queue = queue->cursor->stream->queue;
    return queue->rules ? queue->rules->terms.consumer_timeout_ms : UNLIMITED;
}

void queue_note_use(struct queue *queue)
{
    if (queue->rules)
        rules_note_use(queue->rules);
}

void queue_rest(struct queue *queue)
{
    if (queue->broker->budget.held_bytes >= BUDGET_IDLE_BYTES)
        backlog_for_each(lane, &queue->backlog)
            lane_shed(lane);
}

struct store_lane *queue_store_lane(struct lane *lane)
{
    const struct queue *queue = lane->queue;
    if (!lane->stored)
        lane->stored = store_open_ranked_lane(queue->broker->store, queue->destination.id,
                                              lane->kind, lane->priority);
    return lane->stored;
}

static struct lane *lane_for(struct queue *queue, const struct message *message)
{
    return queue->rules ? rules_lane_for(queue->rules, message)
                        : &queue->backlog.lanes[queue_kind_for(queue, message)];
}

bool queue_needs_disk(struct queue *queue, const struct message *message)
{
    const struct lane *lane = lane_for(queue, message);
    return queue->stream || lane->kind == LANE_KIND_DURABLE || !lane_has_room(lane, message);
}

static void take_turn(struct list *ready, struct consumer *first)
{
    if (ready->next != ready->previous)
        consumer_line_up(LIST_POP(ready, struct consumer, ready_link), ready);
    first->was_served = true;
}

bool queue_pass(struct queue *queue, struct message *message)
{
    struct list *ready = &queue->ready_consumers;
    if (list_is_empty(ready))
        return false;
    struct consumer *consumer = LIST_FIRST(ready, struct consumer, ready_link);
    bool is_plain = !queue->rules && !(queue->buffer && queue->buffer->selector) &&
                    queue_kind_for(queue, message) == LANE_KIND_VOLATILE;
    if (!consumer->calls->pass || !is_plain || backlog_count(&queue->backlog) > 0 ||
        !consumer->calls->pass(consumer, message))
        return false;
    take_turn(ready, consumer);
    traffic_count_passing(&queue->traffic);
    traffic_count_passing(&queue->broker->traffic);
    queue->answered_ms = queue->broker->clock->now_ms;
    queue->admission = NOT_ADMITTED;
    return true;
}

void queue_admit(struct queue *queue, struct intake *intake, struct store_targets *targets)
{
    const struct message *message = intake->message;
    if (queue->stream && message->due_ms == 0) {
        queue->admission = ADMITTED_TO_STREAM;
        store_targets_push(targets, (struct store_target){queue->stream->lane, queue->stream->end});
        return;
    }
    queue->admission = NOT_ADMITTED;
    if (queue->buffer && !event_buffer_wants(queue->buffer, message))
        return;
    bool is_plain = !queue->rules && !message->can_expire && message->due_ms == 0;
    struct lane *lane = is_plain ? lane_for(queue, message) : rules_admit(rules_of(queue), intake);
    if (!lane)
        return;
    queue->admitting_lane = lane;
    /* Moves outrun any consumer, and would fill the memory meant for keeping up with one. */
    bool yields = intake->is_moved && lane->kind == LANE_KIND_DURABLE &&
                  queue->broker->budget.held_bytes >= BUDGET_IDLE_BYTES;
    queue->admission =
        !yields && lane_has_room(lane, message) ? ADMITTED_TO_MEMORY : ADMITTED_TO_DISK;
    if (lane->kind == LANE_KIND_DURABLE || queue->admission == ADMITTED_TO_DISK)
        store_targets_push(targets,
                           (struct store_target){queue_store_lane(lane), lane->numbering.next});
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

/* What a delivery holds until it ends. */
static struct queue *await_answer(struct queue *queue, size_t body_size)
{
    queue->unanswered_count++;
    queue->unanswered_bytes += body_size;
    return queue_ref(queue);
}

/* Whichever backlog it comes from, it is requeued to the queue's own. */
static inline struct delivery begin_delivery(const struct lane *from, struct entry entry)
{
    struct queue *queue = await_answer(from->queue, entry.message->body_size);
    struct lane *own = backlog_lane_like(&queue->backlog, from);
    struct delivery delivery = {
        .lane = own,
        .entry = entry,
        .body_size = entry.message->body_size,
        .is_redelivery = note_delivery(queue, &own->numbering, entry.number),
    };
    if (queue->rules)
        rules_note_delivery(queue->rules, &delivery);
    if (delivery.is_redelivery)
        TRAFFIC_COUNT(queue, redelivered);
    return delivery;
}

static void hand_over(struct list *ready, const struct lane *from, struct entry entry)
{
    struct consumer *consumer = LIST_FIRST(ready, struct consumer, ready_link);
    take_turn(ready, consumer);
    struct delivery delivery = begin_delivery(from, entry);
    TRAFFIC_COUNT(from->queue, delivered);
    consumer->calls->deliver(consumer, &delivery);
}

void queue_serve(struct list *ready, struct lane *lane)
{
    hand_over(ready, lane, lane_pop(lane));
}

enum take_result queue_next(struct queue *queue, struct backlog *backlog, struct lane **next)
{
    return queue->rules ? limits_next(queue->rules, backlog, next) : backlog_next(backlog, next);
}

void queue_feed_consumers(struct queue *queue)
{
    if (queue->sorter) {
        sorter_dispatch(queue);
        return;
    }
    struct lane *lane;
    while (backlog_count(&queue->backlog) > 0 && queue_next_consumer(&queue->ready_consumers) &&
           queue_next(queue, &queue->backlog, &lane) == TAKE_DONE)
        queue_serve(&queue->ready_consumers, lane);
}

static void push_to_lane(struct queue *queue, struct message *message)
{
    struct lane *lane = queue->admitting_lane;
    bool is_ready = !queue->rules || queue->rules->arrival == ARRIVES_READY;
    bool goes_straight = is_ready && backlog_count(&queue->backlog) == 0 &&
                         queue_next_consumer(&queue->ready_consumers);
    struct entry entry = {
        .number = lane->numbering.next++,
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
    if (!is_ready && queue->rules->arrival == ARRIVES_TO_DIE)
        dead_letters_add(queue->rules, lane, entry, message->body_size, DEATH_MAXLEN);
    else
        lane_put(lane, entry, message->body_size);
    if (is_ready && (!list_is_empty(&queue->ready_consumers) || queue->sorter))
        queue_schedule(queue);
}

/* Makes the message that is being admitted count as delivered, and none before it. */
static void mark_repeat(struct queue *queue)
{
    struct lane *lane = queue->admitting_lane;
    struct numbering *numbering = &lane->numbering;
    if (queue->rules && queue->rules->arrival == ARRIVES_DELAYED) {
        if (lane->kind == LANE_KIND_DURABLE)
            store_lane_set_delivered_below(lane->stored, numbering->next + 1);
        return;
    }
    if (numbering->delivered_below < numbering->next)
        range_set_add(&numbering->overtaken,
                      (struct range){numbering->delivered_below, numbering->next});
    numbering->delivered_below = numbering->next + 1;
}

void queue_push(struct queue *queue, struct intake *intake, log_position position)
{
    if (queue->admission != NOT_ADMITTED && !intake->is_return)
        TRAFFIC_COUNT(queue, published);
    if (queue->admission == ADMITTED_TO_STREAM) {
        stream_append(queue->stream, intake->message, position);
    } else if (queue->admission != NOT_ADMITTED) {
        if (intake->may_be_repeat)
            mark_repeat(queue);
        push_to_lane(queue, intake->message);
        if (queue->rules)
            rules_note_push(queue->rules, intake, position);
    }
}

enum take_result queue_take(struct queue *queue, struct delivery *delivery)
{
    struct lane *lane;
    enum take_result result =
        queue_next(queue, queue->sorter ? sorter_backlog_for_get(queue) : &queue->backlog, &lane);
    if (result == TAKE_DONE) {
        *delivery = begin_delivery(lane, lane_pop(lane));
        delivery->is_got = true;
        TRAFFIC_COUNT(queue, got);
    } else if (result == TAKE_EMPTY) {
        TRAFFIC_COUNT(queue, got_nothing);
    }
    if (result == TAKE_DONE && queue->rules) {
        limits_tend(queue->rules);
        queue_schedule(queue);
    }
    queue_note_use(queue);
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
    if (!entry->is_stored && queue->rules && lane->stored)
        store_forget_note(lane->stored, entry->number);
    entry_drop_message(entry, &queue->broker->budget);
    if (!entry->is_stored || (queue->is_deleted && !queue->rules))
        return;
    if (queue->cursor)
        cursor_settle(queue->cursor, entry->number);
    else
        store_settle(queue->broker->store, lane->stored, range_of_one(entry->number), body_size);
}

struct lane *queue_find_holder(struct lane *own, uint64_t number)
{
    if (lane_holds(own, number))
        return own;
    return own->queue->sorter ? sorter_find_holder(own->queue->sorter, own, number) : NULL;
}

struct delivery queue_withdraw(struct lane *holder, uint64_t number, size_t body_size)
{
    struct rules *rules = holder->queue->rules;
    if (rules) {
        rules->are_heads_known = false;
        queue_schedule(holder->queue);
    }
    return (struct delivery){
        .lane = backlog_lane_like(&await_answer(holder->queue, body_size)->backlog, holder),
        .entry = lane_withdraw(holder, number, body_size),
        .body_size = (uint32_t)body_size,
    };
}

void queue_dispatch(struct queue *queue)
{
    queue_ref(queue); /* a getter that fails may close the connection that owns it */
    if (queue->rules)
        limits_tend(queue->rules);
    waiters_wake(&queue->getters);
    queue_feed_consumers(queue);
    if (queue->rules)
        rules_run(queue->rules);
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
    struct store *store = queue->broker->store;
    bool has_stored = queue->rules && queue->destination.is_durable;
    if (queue->sorter)
        sorter_gather(queue);
    store_group_begin(store, 0);
    if (queue->rules)
        rules_purge(queue->rules);
    backlog_for_each(lane, &queue->backlog) {
        lane_purge(lane);
        has_stored |= lane->kind == LANE_KIND_DURABLE && lane->stored;
    }
    queue_schedule(queue);
    log_position position = has_stored ? store_sync_all(store) : 0;
    store_group_end(store);
    return position;
}
