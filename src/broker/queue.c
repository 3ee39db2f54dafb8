#include "broker/queue.h"

#include "broker/vhost.h"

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
    lane_init(&queue->lanes[LANE_KIND_DURABLE], queue, LANE_KIND_DURABLE);
    lane_init(&queue->lanes[LANE_KIND_VOLATILE], queue, LANE_KIND_VOLATILE);
    return queue;
}

void queue_close(struct queue *queue)
{
    queue->is_deleted = true;
    list_remove(&queue->owner_link);
    list_remove(&queue->schedule_link);
    struct lane *durable = &queue->lanes[LANE_KIND_DURABLE];
    struct lane *transient = &queue->lanes[LANE_KIND_VOLATILE];
    lane_free(durable);
    lane_free(transient);
    if (durable->stored)
        store_lane_set_delivered_below(durable->stored, durable->delivered_below);
    if (transient->stored)
        store_drop_volatile_lane(queue->broker->store, transient->stored);

    while (!list_is_empty(&queue->consumers)) {
        struct consumer *consumer = LIST_FIRST(&queue->consumers, struct consumer, link);
        queue_remove_consumer(queue, consumer);
        consumer->calls->on_cancelled(consumer);
    }
    waiters_wake(&queue->getters);
}

void queue_unref(struct queue *queue)
{
    if (--queue->references == 0)
        free(queue);
}

void queue_remove_consumer(struct queue *queue, struct consumer *consumer)
{
    list_remove(&consumer->link);
    list_remove(&consumer->ready_link);
    consumer->queue = NULL;
    queue->consumer_count--;
}

void queue_rest(struct queue *queue)
{
    if (queue->broker->budget.held_bytes < BUDGET_IDLE_BYTES)
        return;
    lane_shed(&queue->lanes[LANE_KIND_DURABLE]);
    lane_shed(&queue->lanes[LANE_KIND_VOLATILE]);
}

static struct lane *lane_for(struct queue *queue, const struct message *message)
{
    bool is_durable = message->persistent && queue->destination.is_durable;
    return &queue->lanes[is_durable ? LANE_KIND_DURABLE : LANE_KIND_VOLATILE];
}

void queue_admit(struct queue *queue, const struct message *message, struct store_targets *targets)
{
    struct lane *lane = lane_for(queue, message);
    queue->keeps_admitted = lane_has_room(lane, message);
    if (lane->kind == LANE_KIND_DURABLE || !queue->keeps_admitted)
        store_targets_push(targets, lane_next_target(lane));
}

/* Those without room leave the ready list. */
static struct consumer *next_consumer(struct queue *queue)
{
    while (!list_is_empty(&queue->ready_consumers)) {
        struct consumer *consumer =
            LIST_FIRST(&queue->ready_consumers, struct consumer, ready_link);
        if (consumer->calls->has_room(consumer))
            return consumer;
        list_remove(&consumer->ready_link);
    }
    return NULL;
}

static struct delivery begin_delivery(struct lane *lane, struct entry entry)
{
    bool is_redelivery = entry.number < lane->delivered_below;
    if (!is_redelivery)
        lane->delivered_below = (uint64_t)entry.number + 1;
    queue_ref(lane->queue);
    return (struct delivery){lane, entry, entry.message->body_size, is_redelivery};
}

static void serve(struct queue *queue, struct consumer *consumer, struct delivery *delivery)
{
    if (queue->consumer_count > 1)
        list_append(&queue->ready_consumers, list_pop(&queue->ready_consumers));
    consumer->calls->deliver(consumer, delivery);
}

void queue_push(struct queue *queue, struct message *message)
{
    struct lane *lane = lane_for(queue, message);
    struct consumer *consumer = queue_ready_count(queue) == 0 ? next_consumer(queue) : NULL;
    struct entry entry = {
        .number = lane->next_number++,
        .is_stored = lane->kind == LANE_KIND_DURABLE || !queue->keeps_admitted,
    };
    if (consumer || queue->keeps_admitted)
        entry.message = budget_hold(&queue->broker->budget, message);
    if (consumer) {
        struct delivery delivery = begin_delivery(lane, entry);
        serve(queue, consumer, &delivery);
        return;
    }
    lane_put(lane, entry, message->body_size);
    if (!list_is_empty(&queue->ready_consumers))
        queue_schedule(queue);
}

/* A cold message's place in the order is unknown, so both heads must be in memory. */
enum take_result queue_take(struct queue *queue, struct delivery *delivery)
{
    enum take_result result = TAKE_DONE;
    struct lane *first = NULL;
    uint64_t first_serial = UINT64_MAX;
    for (struct lane *lane = queue->lanes; lane < queue->lanes + COUNT_OF(queue->lanes); lane++) {
        if (lane->count == 0)
            continue;
        lane_read_ahead(lane);
        const struct entry *head = lane_peek(lane);
        if (!head) {
            result = MAX(result, lane_is_stalled(lane) ? TAKE_UNREADABLE : TAKE_LATER);
        } else if (head->message->serial < first_serial) {
            first = lane;
            first_serial = head->message->serial;
        }
    }
    if (result != TAKE_DONE)
        return result;
    if (!first)
        return TAKE_EMPTY;
    *delivery = begin_delivery(first, lane_pop(first));
    return TAKE_DONE;
}

void queue_await_message(struct queue *queue, struct waiter *waiter)
{
    list_append(&queue->getters, &waiter->link);
}

void queue_dispatch(struct queue *queue)
{
    queue_ref(queue); /* a getter that fails may close the connection that owns it */
    waiters_wake(&queue->getters);
    struct consumer *consumer;
    struct delivery delivery;
    while (queue_ready_count(queue) > 0 && (consumer = next_consumer(queue)) &&
           queue_take(queue, &delivery) == TAKE_DONE)
        serve(queue, consumer, &delivery);
    queue_unref(queue);
}

void queue_schedule(struct queue *queue)
{
    if (!list_is_linked(&queue->schedule_link))
        list_append(&queue->broker->scheduled_queues, &queue->schedule_link);
}

log_position queue_purge(struct queue *queue)
{
    lane_purge(&queue->lanes[LANE_KIND_DURABLE]);
    lane_purge(&queue->lanes[LANE_KIND_VOLATILE]);
    queue_schedule(queue);
    return queue->lanes[LANE_KIND_DURABLE].stored ? store_commit_all(queue->broker->store) : 0;
}
