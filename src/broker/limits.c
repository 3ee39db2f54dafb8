#include "broker/limits.h"

#include "base/decimal.h"
#include "broker/dead_letters.h"
#include "broker/sorter.h"
#include "message/properties.h"

enum {
    DROPS_PER_TURN = 8192
};

static bool exceeds(const struct rules *rules, uint64_t more_count, uint64_t more_bytes)
{
    if (!limits_bound_length(rules))
        return false;
    const struct backlog *backlog;
    for (size_t i = 0; (backlog = queue_backlog_at(rules->queue, i)); i++) {
        more_count += backlog_count(backlog);
        more_bytes += backlog_body_bytes(backlog);
    }
    return more_count > rules->terms.max_length || more_bytes > rules->terms.max_bytes;
}

static bool must_drop(const struct rules *rules)
{
    return rules->terms.overflow == OVERFLOW_DROP_HEAD && exceeds(rules, 0, 0);
}

bool limits_would_refuse(const struct rules *rules, uint64_t count, uint64_t body_bytes)
{
    if (rules->terms.overflow == OVERFLOW_DROP_HEAD)
        return false;
    for (size_t i = 0; rules->terms.insists_on_dead_letters && i < DEATH_REASON_COUNT; i++) {
        count += rules->dying[i] ? backlog_count(rules->dying[i]) : 0;
        body_bytes += rules->dying[i] ? backlog_body_bytes(rules->dying[i]) : 0;
    }
    return rules->is_release_blocked || exceeds(rules, count, body_bytes);
}

bool limits_have_room(const struct rules *rules, uint64_t body_bytes)
{
    return !exceeds(rules, 1, body_bytes) && !limits_would_refuse(rules, 1, body_bytes);
}

bool limits_would_refuse_more(struct rules *rules, uint64_t demand_serial, uint64_t body_bytes)
{
    if (rules->demand_serial != demand_serial)
        rules->demanded_count = rules->demanded_bytes = 0;
    rules->demand_serial = demand_serial;
    rules->demanded_count++;
    rules->demanded_bytes += body_bytes;
    return limits_would_refuse(rules, rules->demanded_count, rules->demanded_bytes);
}

uint64_t limits_ready_count(const struct rules *rules)
{
    uint64_t count = queue_count_with_piles(rules->queue);
    return rules->terms.overflow == OVERFLOW_DROP_HEAD ? MIN(count, rules->terms.max_length)
                                                       : count;
}

static bool can_expire(const struct rules *rules)
{
    return rules->may_expire || rules->terms.message_ttl_ms != UNLIMITED;
}

static uint64_t deadline_of(const struct rules *rules, const struct message *message)
{
    uint64_t ttl_ms;
    bool is_negative;
    if (!message->can_expire ||
        !decimal_parse_signed(properties_get(message_properties(message), PROPERTY_EXPIRATION),
                              &ttl_ms, &is_negative) ||
        is_negative)
        ttl_ms = UNLIMITED;
    ttl_ms = MIN(ttl_ms, rules->terms.message_ttl_ms);
    return message->arrival_ms + MIN(ttl_ms, UNLIMITED - message->arrival_ms);
}

/* The head of the whole queue, whatever selectors have set aside. */
static enum take_result find_head(struct queue *queue, struct lane **head)
{
    enum take_result worst = TAKE_DONE;
    struct backlog *backlog;
    *head = NULL;
    for (size_t i = 0; (backlog = queue_backlog_at(queue, i)); i++) {
        struct lane *lane;
        enum take_result result = backlog_next(backlog, &lane);
        if (result == TAKE_DONE && (!*head || lane_comes_before(lane, *head)))
            *head = lane;
        if (result != TAKE_EMPTY)
            worst = MAX(worst, result);
    }
    /* A stored sum of bytes that is wrong can make even an empty queue look too long. */
    return worst == TAKE_DONE && !*head ? TAKE_EMPTY : worst;
}

enum take_result limits_next(struct rules *rules, struct backlog *backlog, struct lane **next)
{
    uint64_t wall_ms =
        rules->queue->is_deleted ? rules->deleted_ms : rules->queue->broker->clock->wall_ms;
    for (size_t left = DROPS_PER_TURN; left > 0; left--) {
        bool is_too_long = !rules->newcomer && must_drop(rules);
        enum take_result result =
            is_too_long ? find_head(rules->queue, next) : backlog_next(backlog, next);
        if (result != TAKE_DONE)
            return result;
        const struct message *head = lane_peek(*next)->message;
        assert(head);
        bool has_expired = head != rules->newcomer && deadline_of(rules, head) <= wall_ms;
        if (!has_expired && !is_too_long)
            return TAKE_DONE;
        rules->are_heads_known = false;
        dead_letters_add(rules, *next, lane_pop(*next), head->body_size,
                         has_expired ? DEATH_EXPIRED : DEATH_MAXLEN);
    }
    queue_schedule(rules->queue);
    return TAKE_LATER;
}

void limits_tend(struct rules *rules)
{
    if (limits_are_met(rules))
        return;
    uint64_t earliest_ms = UNLIMITED;
    bool are_known = true;
    struct backlog *backlog;
    for (size_t i = 0; (backlog = queue_backlog_at(rules->queue, i)); i++) {
        struct lane *lane;
        enum take_result result = limits_next(rules, backlog, &lane);
        if (result == TAKE_DONE)
            earliest_ms = MIN(earliest_ms, deadline_of(rules, lane_peek(lane)->message));
        are_known &= result == TAKE_DONE || result == TAKE_EMPTY;
        if (result == TAKE_LATER && must_drop(rules))
            break;
    }
    rules->are_heads_known = are_known;
    if (earliest_ms < UNLIMITED)
        rules_start_timer(rules, &rules->expiry, earliest_ms);
    else
        timer_stop(&rules->queue->broker->timers, &rules->expiry);
}

bool limits_are_met(const struct rules *rules)
{
    return (rules->are_heads_known || !can_expire(rules)) && !must_drop(rules);
}

void limits_note_push(struct rules *rules, struct intake *intake)
{
    struct queue *queue = rules->queue;

    /* With selectors nothing goes straight to a consumer, but one that waits must not miss it. */
    if (queue->sorter) {
        rules->newcomer = intake->message;
        queue_feed_consumers(queue);
        rules->newcomer = NULL;
    }
    if (queue->admitting_lane->count == 1 || queue->sorter)
        rules->are_heads_known = false;
    limits_tend(rules);
    /* A publisher must not get ahead of the reading that dropping needs. */
    if (!intake->publication->waiters && must_drop(rules) && !queue_is_unreadable(queue))
        intake->publication->waiters = &queue->getters;
}

void limits_rest(struct rules *rules)
{
    struct queue *queue = rules->queue;
    if (rules->are_heads_known && queue->consumer_count == 0 && !limits_bound_length(rules) &&
        list_is_empty(&queue->getters) && queue->broker->budget.held_bytes >= BUDGET_ACTIVE_BYTES)
        queue_rest(queue);
}
