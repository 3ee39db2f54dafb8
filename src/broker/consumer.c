#include "broker/consumer.h"

#include "broker/queue.h"
#include "broker/refusal.h"
#include "broker/vhost.h"

bool consumer_start(struct consumer *consumer, struct queue *queue, struct error *error)
{
    if (queue->consumer_count > 0 &&
        (consumer->is_exclusive ||
         LIST_FIRST(&queue->consumers, struct consumer, link)->is_exclusive))
        return error_set_code(error, REFUSED_ACCESS, RESOURCE_FORMAT " in exclusive use",
                              QUEUE_ARGS(queue));
    consumer->queue = queue;
    list_append(&queue->consumers, &consumer->link);
    list_init(&consumer->ready_link);
    queue->consumer_count++;
    consumer_wake(consumer);
    return true;
}

void consumer_stop(struct consumer *consumer)
{
    struct queue *queue = consumer->queue;
    queue_remove_consumer(queue, consumer);
    if (queue->consumer_count > 0)
        return;
    if (queue->is_auto_delete && !queue->broker->is_stopping)
        vhost_remove_queue(queue->vhost, queue);
    else
        queue_rest(queue);
}

void consumer_wake(struct consumer *consumer)
{
    if (!consumer->queue || list_is_linked(&consumer->ready_link))
        return;
    list_append(&consumer->queue->ready_consumers, &consumer->ready_link);
    queue_schedule(consumer->queue);
}

static void drop_message(struct delivery *delivery)
{
    if (delivery->entry.message)
        budget_release(&delivery->lane->queue->broker->budget, delivery->entry.message);
    delivery->entry.message = NULL;
}

void delivery_trim(struct delivery *delivery)
{
    if (delivery->entry.is_stored &&
        delivery->lane->queue->broker->budget.held_bytes >= BUDGET_IDLE_BYTES)
        drop_message(delivery);
}

void delivery_settle(struct delivery *delivery)
{
    struct queue *queue = delivery->lane->queue;
    if (delivery->entry.is_stored && !queue->is_deleted)
        store_settle(queue->broker->store, delivery->lane->stored,
                     range_of_one(delivery->entry.number), delivery->body_size);
    drop_message(delivery);
    queue_unref(queue);
}

void delivery_requeue(struct delivery *delivery)
{
    struct queue *queue = delivery->lane->queue;
    if (queue->is_deleted) {
        drop_message(delivery);
    } else {
        lane_put(delivery->lane, delivery->entry, delivery->body_size);
        queue_schedule(queue);
    }
    queue_unref(queue);
}
