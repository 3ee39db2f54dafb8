#include "amqp/deadlines.h"

#include <inttypes.h>

enum {
    ANSWERED_SLACK = 64
};

struct deadline {
    uint64_t at_ms;
    uint64_t tag;
    uint64_t timeout_ms;
};

DEFINE_DEQUE(deadline_list, struct deadline);
DEFINE_DEQUE_SEARCH(deadline_list, at_ms);

struct ack_deadlines {
    struct channel *channel;
    struct deadline_list list; /* by time; those that were answered go when it suits */
    struct timer timer;
};

static void drop_answered(struct ack_deadlines *deadlines)
{
    for (size_t left = deadline_list_count(&deadlines->list); left > 0; left--) {
        struct deadline deadline = deadline_list_pop_first(&deadlines->list);
        if (unacked_has(&deadlines->channel->unacked, deadline.tag))
            deadline_list_push(&deadlines->list, deadline);
    }
}

static void on_due(struct timer *timer)
{
    struct ack_deadlines *deadlines = CONTAINER_OF(timer, struct ack_deadlines, timer);
    struct channel *channel = deadlines->channel;
    struct broker *broker = channel->connection->broker;
    const struct deadline *first;
    while ((first = deadline_list_first(&deadlines->list)) &&
           !unacked_has(&channel->unacked, first->tag))
        deadline_list_pop_first(&deadlines->list);
    if (!first) {
        deadline_list_free(&deadlines->list);
    } else if (first->at_ms > broker->clock->now_ms) {
        timer_start(&broker->timers, timer, first->at_ms);
    } else if (channel->connection->transport->is_paused) {
        /* Its answer may be among what we don't read. */
        timer_start(&broker->timers, timer, broker->clock->now_ms + first->timeout_ms);
    } else {
        struct error error;
        error_format(
            &error, AMQP_PRECONDITION_FAILED,
            "delivery acknowledgement on channel %u timed out. Timeout value used: %" PRIu64 " ms",
            channel->number, first->timeout_ms);
        channel_fail(channel, &error, AMQP_NO_METHOD);
    }
}

void deadlines_add(struct channel *channel, uint64_t tag, uint64_t timeout_ms)
{
    struct broker *broker = channel->connection->broker;
    if (!channel->deadlines) {
        channel->deadlines = memory_alloc(sizeof *channel->deadlines);
        *channel->deadlines = (struct ack_deadlines){.channel = channel, .timer.fire = on_due};
    }
    struct ack_deadlines *deadlines = channel->deadlines;
    if (deadline_list_count(&deadlines->list) > 2 * channel->unacked.count + ANSWERED_SLACK)
        drop_answered(deadlines);
    struct deadline deadline = {broker->clock->now_ms + timeout_ms + 1, tag, timeout_ms};
    deadline_list_insert(&deadlines->list,
                         deadline_list_search(&deadlines->list, deadline.at_ms + 1), deadline);
    if (!timer_is_running(&deadlines->timer) || deadline.at_ms < deadlines->timer.at_ms)
        timer_start(&broker->timers, &deadlines->timer, deadline.at_ms);
}

void deadlines_end(struct channel *channel)
{
    if (!channel->deadlines)
        return;
    timer_stop(&channel->connection->broker->timers, &channel->deadlines->timer);
    deadline_list_free(&channel->deadlines->list);
    free(channel->deadlines);
    channel->deadlines = NULL;
}
