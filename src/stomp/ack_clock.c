#include "stomp/ack_clock.h"

#include "stomp/subscription.h"

enum {
    GRAIN_MS = 50,                   /* deliveries this close share a start, rounded up */
    OVERDUE_MAX = STOMP_UNACKED_MAX, /* on a connection; past it, the oldest are forgotten */
};

struct redelivery {
    uint64_t message;
    uint64_t tag;
};

/* Tells apart the messages of one queue, in whichever of its lanes they are. */
static uint64_t message_key(const struct lane *lane, uint64_t number)
{
    return number << 9 | (uint64_t)lane->priority << 1 | lane->kind;
}

static struct redelivery *find_redelivery(const struct subscription *subscription,
                                          const struct lane *lane, uint64_t number)
{
    uint64_t message = message_key(lane, number);
    return map_get(&subscription->clock.redeliveries, map_key_of_id(&message));
}

static void forget_overdue(struct subscription *subscription, size_t start, size_t count)
{
    overdue_list_remove(&subscription->clock.overdue, start, count);
    subscription->connection->overdue_count -= count;
    if (overdue_list_count(&subscription->clock.overdue) == 0)
        overdue_list_free(&subscription->clock.overdue);
}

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
    overdue_list_push(overdue, (struct overdue){item.tag, item.delivery.entry.number,
                                                item.delivery.body_size, item.delivery.lane});
    if (++subscription->connection->overdue_count > OVERDUE_MAX)
        forget_overdue(subscription, 0, 1);
    subscription_conclude(subscription, &item.delivery, delivery_requeue);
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

void ack_clock_init(struct subscription *subscription, bool is_shared, uint64_t timeout_ms)
{
    uint64_t timeout_s = subscription->connection->service->config->queue_ack_timeout_s;
    uint64_t default_ms = is_shared ? timeout_s * 1000 : 0;
    subscription->clock.timeout_ms = timeout_ms == UNLIMITED ? default_ms : timeout_ms;
    subscription->clock.timer.fire = on_due;
}

void ack_clock_free(struct subscription *subscription)
{
    timer_stop(&broker_of(subscription)->timers, &subscription->clock.timer);
    ack_starts_free(&subscription->clock.starts);
    forget_overdue(subscription, 0, overdue_list_count(&subscription->clock.overdue));
}

void ack_clock_note_delivery(struct subscription *subscription, uint64_t tag,
                             const struct delivery *delivery)
{
    struct ack_clock *clock = &subscription->clock;
    if (clock->timeout_ms == 0)
        return;
    if (delivery->is_redelivery && overdue_list_count(&clock->overdue) > 0) {
        struct redelivery *redelivery = memory_alloc(sizeof *redelivery);
        *redelivery = (struct redelivery){message_key(delivery->lane, delivery->entry.number), tag};
        map_put(&clock->redeliveries, map_key_of_id(&redelivery->message), redelivery);
    }
    restart_from(subscription, tag);
    if (!timer_is_running(&clock->timer))
        timer_start(&broker_of(subscription)->timers, &clock->timer, oldest_due_ms(subscription));
}

void ack_clock_note_answer(struct subscription *subscription, uint64_t tag)
{
    if (subscription->clock.timeout_ms > 0)
        restart_from(subscription, tag + 1);
}

void ack_clock_note_end(struct subscription *subscription, const struct delivery *delivery)
{
    struct redelivery *redelivery =
        find_redelivery(subscription, delivery->lane, delivery->entry.number);
    if (redelivery)
        map_remove(&subscription->clock.redeliveries, map_key_of_id(&redelivery->message));
    free(redelivery);
}

static struct lane *find_holder(const struct overdue *overdue)
{
    return queue_find_holder(overdue->lane, overdue->number);
}

bool ack_clock_can_settle_overdue(const struct subscription *subscription, struct range tags)
{
    const struct overdue_list *list = &subscription->clock.overdue;
    size_t stop = overdue_list_search(list, tags.end);
    for (size_t i = overdue_list_search(list, tags.first); i < stop; i++) {
        const struct overdue *overdue = overdue_list_at(list, i);
        if (!subscription->consumer.queue ||
            (!find_redelivery(subscription, overdue->lane, overdue->number) &&
             !find_holder(overdue)))
            return false;
    }
    return true;
}

static void settle_overdue(struct subscription *subscription, const struct overdue *overdue,
                           delivery_outcome *outcome)
{
    const struct redelivery *redelivery =
        find_redelivery(subscription, overdue->lane, overdue->number);
    if (redelivery) {
        struct unacked_item item = unacked_take(&subscription->unacked, redelivery->tag);
        subscription_conclude(subscription, &item.delivery, outcome);
        return;
    }
    struct lane *holder = find_holder(overdue);
    if (holder) {
        struct delivery delivery = queue_withdraw(holder, overdue->number, overdue->body_size);
        outcome(&delivery);
        subscription->connection->has_uncommitted_acks = true;
    }
}

void ack_clock_answer_overdue(struct subscription *subscription, struct range tags,
                              delivery_outcome *outcome)
{
    const struct overdue_list *list = &subscription->clock.overdue;
    size_t start = overdue_list_search(list, tags.first);
    size_t stop = overdue_list_search(list, tags.end);
    for (size_t i = start; outcome != delivery_requeue && subscription->consumer.queue && i < stop;
         i++)
        settle_overdue(subscription, overdue_list_at(list, i), outcome);
    if (start < stop)
        forget_overdue(subscription, start, stop - start);
}
