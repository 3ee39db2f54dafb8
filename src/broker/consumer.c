#include "broker/consumer.h"

#include "broker/cursor.h"
#include "broker/refusal.h"
#include "broker/rules.h"
#include "broker/sorter.h"
#include "broker/vhost.h"

static bool has_single_active(const struct queue *queue)
{
    return queue->rules && queue->rules->terms.has_single_active_consumer;
}

/* The one that has waited longest; in a quorum queue, among those of the highest priority. */
void consumers_activate_next(struct queue *queue)
{
    struct consumer *next = NULL;
    queue->rules->awaits_handover = false;
    list_for_each(link, &queue->consumers) {
        struct consumer *consumer = CONTAINER_OF(link, struct consumer, link);
        if (!next || (queue->rules->terms.is_quorum && consumer->priority > next->priority))
            next = consumer;
    }
    if (next) {
        next->is_on_standby = false;
        consumer_wake(next);
    }
}

static void displace_lower(struct queue *queue, const struct consumer *newcomer)
{
    list_for_each(link, &queue->consumers) {
        struct consumer *consumer = CONTAINER_OF(link, struct consumer, link);
        if (consumer->is_on_standby || consumer->priority >= newcomer->priority)
            continue;
        consumer->is_on_standby = true;
        list_remove(&consumer->ready_link);
        queue->rules->awaits_handover = true;
        queue_schedule(queue);
    }
}

static bool attach(struct consumer *consumer, struct queue *queue, struct slice selector,
                   struct error *error)
{
    bool has_rival = queue->consumer_count > 0 &&
                     (consumer->is_exclusive ||
                      LIST_FIRST(&queue->consumers, struct consumer, link)->is_exclusive);
    if (has_rival || (consumer->is_exclusive && has_single_active(queue)))
        return error_set_code(error, REFUSED_ACCESS, RESOURCE_FORMAT " in exclusive use",
                              QUEUE_ARGS(queue));
    consumer->audience = NULL;
    if ((queue->sorter || selector.size > 0) && !sorter_add(queue, consumer, selector, error))
        return false;
    consumer->queue = queue;
    consumer->is_on_standby =
        has_single_active(queue) && (queue->consumer_count > 0 || queue->rules->awaits_handover);
    if (consumer->is_on_standby && queue->rules->terms.is_quorum)
        displace_lower(queue, consumer);
    list_append(&queue->consumers, &consumer->link);
    list_init(&consumer->ready_link);
    list_init(&consumer->starved_link);
    queue->consumer_count++;
    if (queue->cursor)
        queue->cursor->stream->queue->consumer_count++;
    queue_note_use(queue);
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
    queue_note_use(queue);
    if (has_single_active(queue) && !consumer->is_on_standby)
        consumers_activate_next(queue);
    if (queue->consumer_count > 0)
        return;
    if (queue->cursor)
        cursor_leave(queue->cursor);
    else if (queue->is_auto_delete && !consumer->spares_queue && !queue->broker->is_stopping)
        vhost_remove_queue(queue->vhost, queue);
    else
        queue_rest(queue);
}

void consumer_line_up(struct consumer *consumer, struct list *ready)
{
    struct list *place = ready->previous;
    while (place != ready &&
           CONTAINER_OF(place, struct consumer, ready_link)->priority < consumer->priority)
        place = place->previous;
    list_insert_after(place, &consumer->ready_link);
}

void consumer_wake(struct consumer *consumer)
{
    if (!consumer->queue || list_is_linked(&consumer->ready_link) || consumer->is_on_standby)
        return;
    consumer_line_up(consumer, consumer->audience ? &consumer->audience->ready_consumers
                                                  : &consumer->queue->ready_consumers);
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
