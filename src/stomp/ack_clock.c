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

/* Where the messages of some overdue deliveries are now. */
struct whereabouts {
    size_t start; /* in the list of the overdue */
    size_t stop;
    struct range_set tags_here; /* of those that have come to this subscription again */
    bool is_any_elsewhere;
};

static struct whereabouts locate(const struct subscription *subscription, struct range tags)
{
    const struct overdue_list *list = &subscription->clock.overdue;
    struct queue *queue = subscription->consumer.queue;
    struct whereabouts found = {
        .start = overdue_list_search(list, tags.first),
        .stop = overdue_list_search(list, tags.end),
    };
    if (found.start == found.stop || !queue)
        return (struct whereabouts){0};

    struct range_set taken[BACKLOG_LANES] = {0};
    for (size_t i = found.start; i < found.stop; i++) {
        const struct overdue *overdue = overdue_list_at(list, i);
        if (!queue_find_holder(queue, overdue->kind, overdue->number))
            range_set_add(&taken[overdue->kind], range_of_one(overdue->number));
    }
    const struct unacked_items *items = &subscription->unacked.items;
    for (size_t i = 0; i < unacked_items_count(items); i++) {
        const struct unacked_item *item = unacked_items_at(items, i);
        struct range number = range_of_one(item->delivery.entry.number);
        if (item->delivery.lane &&
            range_set_intersects(&taken[item->delivery.lane->kind], number)) {
            range_set_remove(&taken[item->delivery.lane->kind], number);
            range_set_add(&found.tags_here, range_of_one(item->tag));
        }
    }
    for (size_t kind = 0; kind < BACKLOG_LANES; kind++) {
        found.is_any_elsewhere |= !range_set_is_empty(&taken[kind]);
        range_set_free(&taken[kind]);
    }
    return found;
}

bool ack_clock_can_settle_overdue(const struct subscription *subscription, struct range tags)
{
    struct whereabouts found = locate(subscription, tags);
    range_set_free(&found.tags_here);
    return !found.is_any_elsewhere;
}

static void settle(struct subscription *subscription, struct whereabouts *found)
{
    for (size_t i = found->start; i < found->stop; i++) {
        const struct overdue *overdue = overdue_list_at(&subscription->clock.overdue, i);
        struct lane *holder =
            queue_find_holder(subscription->consumer.queue, overdue->kind, overdue->number);
        if (holder)
            queue_settle_ready(holder, overdue->number, overdue->body_size);
        subscription->connection->has_uncommitted_acks = true;
    }
    while (!range_set_is_empty(&found->tags_here)) {
        uint64_t tag = range_set_lowest(&found->tags_here);
        struct unacked_item item = unacked_take(&subscription->unacked, tag);
        subscription_conclude(subscription, &item.delivery, false);
        range_set_remove_below(&found->tags_here, tag + 1);
    }
}

bool ack_clock_answer_overdue(struct subscription *subscription, struct range tags,
                              bool must_settle)
{
    struct whereabouts found = locate(subscription, tags);
    if (must_settle)
        settle(subscription, &found);
    range_set_free(&found.tags_here);
    overdue_list_remove(&subscription->clock.overdue, found.start, found.stop - found.start);
    return found.start < found.stop;
}
