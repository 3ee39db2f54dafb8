#include "broker/delivery.h"

#include "broker/dead_letters.h"
#include "broker/returns.h"
#include "message/properties.h"

void delivery_put_headers(const struct delivery *delivery, struct buffer *headers)
{
    const struct message *message = delivery->entry.message;
    struct field blind;
    if (message->has_directions &&
        properties_find_header(message_properties(message), SLICE("BCC"), &blind) &&
        blind.kind == FIELD_ARRAY)
        table_put_name(headers, SLICE("BCC"), 'V');
    if (delivery->return_count > 0)
        table_put_integer(headers, "x-delivery-count", delivery->return_count);
    deaths_put_shortened(headers, message, delivery->lane->queue->broker->x_death_max_entries);
}

void delivery_trim(struct delivery *delivery)
{
    struct budget *budget = &delivery->lane->queue->broker->budget;
    if (delivery->entry.is_stored && budget->held_bytes >= BUDGET_IDLE_BYTES)
        entry_drop_message(&delivery->entry, budget);
}

static void let_go(struct queue *queue, const struct delivery *delivery)
{
    queue->answered_ms = queue->broker->clock->now_ms;
    queue->unanswered_count--;
    queue->unanswered_bytes -= delivery->body_size;
    if (queue->rules)
        rules_note_answer(queue->rules);
    queue_unref(queue);
}

void delivery_discard(struct delivery *delivery)
{
    struct queue *queue = delivery->lane->queue;
    queue_settle(delivery->lane, &delivery->entry, delivery->body_size);
    let_go(queue, delivery);
}

void delivery_settle(struct delivery *delivery)
{
    TRAFFIC_COUNT(delivery->lane->queue, acknowledged);
    delivery_discard(delivery);
}

void delivery_settle_no_ack(struct delivery *delivery)
{
    if (delivery->is_got)
        TRAFFIC_COUNT(delivery->lane->queue, got_no_ack);
    else
        TRAFFIC_COUNT(delivery->lane->queue, delivered_no_ack);
    delivery_discard(delivery);
}

static void requeue(struct delivery *delivery, bool counts)
{
    struct queue *queue = delivery->lane->queue;
    if (queue->is_deleted) {
        entry_drop_message(&delivery->entry, &queue->broker->budget);
    } else {
        if (!queue->rules || !returns_take(queue->rules, delivery, counts))
            lane_put(delivery->lane, delivery->entry, delivery->body_size);
        queue_schedule(queue);
    }
    let_go(queue, delivery);
}

void delivery_requeue(struct delivery *delivery)
{
    requeue(delivery, !delivery->lane->queue->broker->is_stopping);
}

void delivery_put_back(struct delivery *delivery)
{
    requeue(delivery, false);
}

void delivery_reject(struct delivery *delivery)
{
    struct queue *queue = delivery->lane->queue;
    if (queue->rules && !queue->is_deleted)
        dead_letters_add(queue->rules, delivery->lane, delivery->entry, delivery->body_size,
                         DEATH_REJECTED);
    else
        queue_settle(delivery->lane, &delivery->entry, delivery->body_size);
    let_go(queue, delivery);
}

void delivery_end_rejections(struct queue *queue)
{
    if (queue->rules && !queue->is_deleted)
        dead_letters_run(queue->rules);
    queue_unref(queue);
}
