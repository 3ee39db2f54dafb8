#include "broker/consumer.h"

#include "broker/cursor.h"
#include "broker/dead_letters.h"
#include "broker/refusal.h"
#include "broker/sorter.h"
#include "broker/vhost.h"

static bool attach(struct consumer *consumer, struct queue *queue, struct slice selector,
                   struct error *error)
{
    if (queue->consumer_count > 0 &&
        (consumer->is_exclusive ||
         LIST_FIRST(&queue->consumers, struct consumer, link)->is_exclusive))
        return error_set_code(error, REFUSED_ACCESS, RESOURCE_FORMAT " in exclusive use",
                              QUEUE_ARGS(queue));
    consumer->audience = NULL;
    if ((queue->sorter || selector.size > 0) && !sorter_add(queue, consumer, selector, error))
        return false;
    consumer->queue = queue;
    list_append(&queue->consumers, &consumer->link);
    list_init(&consumer->ready_link);
    list_init(&consumer->starved_link);
    queue->consumer_count++;
    if (queue->cursor)
        queue->cursor->stream->queue->consumer_count++;
    consumer_wake(consumer);
    return true;
}

bool consumer_start(struct consumer *consumer, struct queue *queue,
                    const struct consume_options *options, struct error *error)
{
    if (!queue->stream)
        return attach(consumer, queue, options->selector, error);
    struct cursor *cursor = cursor_open(queue->stream, options->group, options->start, error);
    if (!cursor)
        return false;
    bool ok = attach(consumer, cursor->queue, options->selector, error);
    if (cursor->queue->consumer_count == 0)
        cursor_leave(cursor);
    return ok;
}

void consumer_detach(struct consumer *consumer)
{
    struct queue *queue = consumer->queue;
    list_remove(&consumer->link);
    list_remove(&consumer->ready_link);
    list_remove(&consumer->starved_link);
    consumer->queue = NULL;
    queue->consumer_count--;
    if (queue->cursor)
        queue->cursor->stream->queue->consumer_count--;
    if (queue->sorter)
        sorter_remove(queue, consumer);
}

void consumer_stop(struct consumer *consumer)
{
    struct queue *queue = consumer->queue;
    consumer_detach(consumer);
    if (queue->consumer_count > 0)
        return;
    if (queue->cursor)
        cursor_leave(queue->cursor);
    else if (queue->is_auto_delete && !queue->broker->is_stopping)
        vhost_remove_queue(queue->vhost, queue);
    else
        queue_rest(queue);
}

void consumer_wake(struct consumer *consumer)
{
    if (!consumer->queue || list_is_linked(&consumer->ready_link))
        return;
    list_append(consumer->audience ? &consumer->audience->ready_consumers
                                   : &consumer->queue->ready_consumers,
                &consumer->ready_link);
    queue_schedule(consumer->queue);
}

void starved_init(struct starved *starved)
{
    list_init(&starved->unserved);
    list_init(&starved->served);
}

bool starved_add(struct starved *starved, struct consumer *consumer)
{
    list_remove(&consumer->starved_link);
    list_append(consumer->was_served ? &starved->served : &starved->unserved,
                &consumer->starved_link);
    return false;
}

static void wake_all(struct list *consumers)
{
    while (!list_is_empty(consumers)) {
        struct consumer *consumer = LIST_POP(consumers, struct consumer, starved_link);
        consumer->was_served = false;
        consumer_wake(consumer);
    }
}

void starved_wake(struct starved *starved)
{
    wake_all(&starved->unserved);
    wake_all(&starved->served);
}

/* One that may be dead-lettered is kept for longer, so that this can happen at once. */
void delivery_trim(struct delivery *delivery)
{
    const struct queue *queue = delivery->lane->queue;
    struct budget *budget = &queue->broker->budget;
    if (delivery->entry.is_stored &&
        budget->held_bytes >= (queue->dead_letters ? BUDGET_ACTIVE_BYTES : BUDGET_IDLE_BYTES))
        entry_drop_message(&delivery->entry, budget);
}

void delivery_settle(struct delivery *delivery)
{
    struct queue *queue = delivery->lane->queue;
    queue_settle(delivery->lane, &delivery->entry, delivery->body_size);
    queue_unref(queue);
}

void delivery_requeue(struct delivery *delivery)
{
    struct queue *queue = delivery->lane->queue;
    if (queue->is_deleted) {
        entry_drop_message(&delivery->entry, &queue->broker->budget);
    } else {
        lane_put(delivery->lane, delivery->entry, delivery->body_size);
        queue_schedule(queue);
    }
    queue_unref(queue);
}

void delivery_reject(struct delivery *delivery)
{
    struct queue *queue = delivery->lane->queue;
    if (queue->dead_letters)
        dead_letters_add(queue->dead_letters, delivery->lane, delivery->entry, delivery->body_size);
    else
        queue_settle(delivery->lane, &delivery->entry, delivery->body_size);
    queue_unref(queue);
}
