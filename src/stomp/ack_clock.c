#include "stomp/ack_clock.h"

#include "stomp/subscription.h"

enum {
    GRAIN_MS = 50, /* deliveries this close share a start, rounded up */
    OVERDUE_MAX = 10000,
};

static struct broker *broker_of(const struct subscription *subscription)
{
    return subscription->connection->broker;
}

/* Gives the tags from `first_tag` on a fresh start. */
static void restart_from(struct subscription *subscription, uint64_t first_tag)
{
    struct ack_starts *starts = &subscription->clock.starts;
    uint64_t at_ms = (broker_of(subscription)->clock->now_ms / GRAIN_MS + 1) * GRAIN_MS;
    const struct ack_start *last;
    while ((last = ack_starts_last(starts)) && last->first_tag >= first_tag)
        ack_starts_pop_last(starts);
    if (!last || last->at_ms < at_ms)
        ack_starts_push(starts, (struct ack_start){first_tag, at_ms});
}

/* UINT64_MAX if nothing is unacknowledged. */
static uint64_t oldest_due_ms(struct subscription *subscription)
{
    struct ack_starts *starts = &subscription->clock.starts;
    const struct unacked_item *oldest = unacked_items_first(&subscription->unacked.items);
    if (!oldest) {
        ack_starts_free(starts);
        return UINT64_MAX;
    }
    while (ack_starts_count(starts) > 1 && ack_starts_at(starts, 1)->first_tag <= oldest->tag)
        ack_starts_pop_first(starts);
    return ack_starts_first(starts)->at_ms + subscription->clock.timeout_ms;
}

static void requeue_oldest(struct subscription *subscription)
{
    struct overdue_list *overdue = &subscription->clock.overdue;
    struct unacked_item item;
    unacked_take_oldest(&subscription->unacked, UINT64_MAX, &item);
    if (overdue_list_count(overdue) == OVERDUE_MAX)
        overdue_list_pop_first(overdue);
    overdue_list_push(overdue, (struct overdue){item.tag, item.delivery.entry.number,
                                                item.delivery.body_size, item.delivery.lane->kind});
    subscription_conclude(subscription, &item.delivery, true);
}

static void on_due(struct timer *timer)
{
    struct subscription *subscription = CONTAINER_OF(timer, struct subscription, clock.timer);
    struct broker *broker = broker_of(subscription);
    /* Its ACKs may lie unread behind a SEND that had to wait. */
    if (waiter_is_waiting(&subscription->connection->relief))
        restart_from(subscription, 0);
    uint64_t due_ms;
    while ((due_ms = oldest_due_ms(subscription)) <= broker->clock->now_ms)
        requeue_oldest(subscription);
    if (due_ms < UINT64_MAX)
        timer_start(&broker->timers, timer, due_ms);
}

void ack_clock_init(struct subscription *subscription, bool is_shared)
{
    uint64_t timeout_s = subscription->connection->service->config->queue_ack_timeout_s;
    subscription->clock.timeout_ms = is_shared ? timeout_s * 1000 : 0;
    subscription->clock.timer.fire = on_due;
}

void ack_clock_free(struct subscription *subscription)
{
    timer_stop(&broker_of(subscription)->timers, &subscription->clock.timer);
    ack_starts_free(&subscription->clock.starts);
    overdue_list_free(&subscription->clock.overdue);
}

void ack_clock_note_delivery(struct subscription *subscription, uint64_t tag)
{
    struct ack_clock *clock = &subscription->clock;
    if (clock->timeout_ms == 0)
        return;
    restart_from(subscription, tag);
    if (!timer_is_running(&clock->timer))
        timer_start(&broker_of(subscription)->timers, &clock->timer, oldest_due_ms(subscription));
}

void ack_clock_note_answer(struct subscription *subscription, uint64_t tag)
{
    if (subscription->clock.timeout_ms > 0)
        restart_from(subscription, tag + 1);
}

static void settle_redeliveries(struct subscription *subscription, const struct range_set *numbers)
{
    const struct unacked_items *items = &subscription->unacked.items;
    struct range_set tags = {0};
    for (size_t i = 0; i < unacked_items_count(items); i++) {
        const struct unacked_item *item = unacked_items_at(items, i);
        if (item->delivery.lane && range_set_intersects(&numbers[item->delivery.lane->kind],
                                                        range_of_one(item->delivery.entry.number)))
            range_set_add(&tags, range_of_one(item->tag));
    }
    while (!range_set_is_empty(&tags)) {
        struct unacked_item item = unacked_take(&subscription->unacked, range_set_lowest(&tags));
        range_set_remove_below(&tags, item.tag + 1);
        subscription_conclude(subscription, &item.delivery, false);
    }
    range_set_free(&tags);
}

void ack_clock_answer_overdue(struct subscription *subscription, uint64_t first_tag,
                              uint64_t last_tag, bool must_settle)
{
    struct overdue_list *list = &subscription->clock.overdue;
    struct queue *queue = subscription->consumer.queue;
    size_t start = overdue_list_search(list, first_tag);
    size_t stop = overdue_list_search(list, last_tag + 1);
    if (start == stop || !queue)
        return;
    if (must_settle) {
        struct range_set numbers[BACKLOG_LANES] = {0};
        for (size_t i = start; i < stop; i++) {
            const struct overdue *overdue = overdue_list_at(list, i);
            queue_settle_ready(&queue->backlog.lanes[overdue->kind], overdue->number,
                               overdue->body_size);
            range_set_add(&numbers[overdue->kind], range_of_one(overdue->number));
        }
        settle_redeliveries(subscription, numbers);
        subscription->connection->has_uncommitted_acks = true;
        for (size_t kind = 0; kind < BACKLOG_LANES; kind++)
            range_set_free(&numbers[kind]);
    }
    overdue_list_remove(list, start, stop - start);
}
