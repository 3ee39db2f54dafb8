#include "broker/rules.h"

#include "broker/arguments.h"
#include "broker/dead_letters.h"
#include "broker/dedup.h"
#include "broker/delays.h"
#include "broker/limits.h"
#include "broker/policy.h"
#include "broker/remnant.h"
#include "broker/returns.h"
#include "broker/stream.h"
#include "message/properties.h"

enum {
    TIMER_MAX_MS = 60 * 1000
};

static void on_disuse(struct timer *timer)
{
    struct queue *queue = CONTAINER_OF(timer, struct rules, disuse)->queue;
    if (!queue->broker->is_stopping)
        vhost_remove_queue(queue->vhost, queue);
}

static void on_expiry(struct timer *timer)
{
    struct rules *rules = CONTAINER_OF(timer, struct rules, expiry);
    rules->are_heads_known = false;
    queue_schedule(rules->queue);
}

static void on_delay(struct timer *timer)
{
    queue_schedule(CONTAINER_OF(timer, struct rules, delay)->queue);
}

static void on_insistence(struct timer *timer)
{
    queue_schedule(CONTAINER_OF(timer, struct rules, insistence)->queue);
}

static void on_room(struct waiter *waiter)
{
    queue_schedule(CONTAINER_OF(waiter, struct rules, room)->queue);
}

struct rules *rules_of(struct queue *queue)
{
    if (queue->rules)
        return queue->rules;
    struct rules *rules = memory_alloc(sizeof *rules);
    *rules = (struct rules){
        .queue = queue,
        .disuse.fire = on_disuse,
        .expiry.fire = on_expiry,
        .delay.fire = on_delay,
        .insistence.fire = on_insistence,
    };
    terms_of_queue(&(struct term_sources){0}, &rules->terms);
    waiter_init(&rules->room, on_room);
    queue_schedule(queue);
    return queue->rules = rules;
}

/* A stream has its own limits, and of a queue's terms takes only one. */
static bool find_terms(const struct queue *queue, struct queue_terms *terms)
{
    enum argument_scope scope = arguments_queue_scope(queue->arguments);
    struct term_sources sources =
        is_reply_queue_name(queue->name)
            ? (struct term_sources){0}
            : policies_sources(queue->vhost, scope, queue->name, queue->arguments);
    bool has_any = terms_of_queue(&sources, terms);
    if (scope != ARGUMENTS_OF_STREAM)
        return has_any;
    uint64_t consumer_timeout_ms = terms->consumer_timeout_ms;
    terms_of_queue(&(struct term_sources){0}, terms);
    terms->consumer_timeout_ms = consumer_timeout_ms;
    return consumer_timeout_ms != UNLIMITED;
}

void rules_update(struct queue *queue)
{
    struct queue_terms terms;
    if (queue->stream)
        stream_update(queue->stream);
    if (!find_terms(queue, &terms) && !queue->rules)
        return;
    struct rules *rules = rules_of(queue);
    bool has_new_lease = terms.expires_ms != rules->terms.expires_ms;
    rules->terms = terms;
    rules->are_heads_known = false;
    queue->keeps_transient |= terms.is_quorum;
    if (has_new_lease)
        rules_note_use(rules);
    dedup_evict(rules);
    queue_schedule(queue);
}

void rules_erase(struct rules *rules)
{
    delays_erase(rules);
    dedup_erase(rules);
}

static void free_parked(struct backlog *parked)
{
    if (parked)
        backlog_free(parked);
    free(parked);
}

void rules_free(struct rules *rules)
{
    struct timers *timers = &rules->queue->broker->timers;
    timer_stop(timers, &rules->disuse);
    timer_stop(timers, &rules->expiry);
    timer_stop(timers, &rules->delay);
    timer_stop(timers, &rules->insistence);
    waiter_cancel(&rules->room);
    for (size_t i = 0; i < DEATH_REASON_COUNT; i++)
        free_parked(rules->dying[i]);
    free_parked(rules->retrying);
    delays_free(rules);
    dedup_free(rules);
    free(rules);
}

struct lane *rules_lane_for(struct rules *rules, const struct message *message)
{
    struct queue *queue = rules->queue;
    uint8_t priority = 0;
    if (rules->terms.max_priority > 0) {
        struct reader property =
            reader_of(properties_get(message_properties(message), PROPERTY_PRIORITY));
        priority = read_u8(&property);
        priority = rules->terms.is_quorum ? priority > QUORUM_NORMAL_PRIORITY_MAX
                                          : MIN(priority, rules->terms.max_priority);
    }
    return backlog_lane(&queue->backlog, queue_kind_for(queue, message), priority);
}

struct lane *rules_admit(struct rules *rules, struct intake *intake)
{
    const struct message *message = intake->message;
    bool is_unwanted =
        rules->filter && !intake->is_return && !rules->filter->accepts(rules->filter, message);
    if (is_unwanted || dedup_has_seen(rules, intake))
        return NULL;
    bool must_wait = intake->waits_for_room && limits_would_refuse(rules, 1, message->body_size);
    if (message->due_ms > 0 || must_wait) {
        rules->arrival = ARRIVES_DELAYED;
        return delays_lane_for(rules, intake);
    }
    rules->arrival = ARRIVES_READY;
    rules->may_expire |= message->can_expire;
    /* What consumers are about to take must not count against a limit. */
    if (limits_bound_length(rules))
        queue_feed_consumers(rules->queue);
    if (!intake->is_return && limits_would_refuse(rules, 1, message->body_size)) {
        intake->publication->is_refused = true;
        if (rules->terms.overflow != OVERFLOW_REJECT_PUBLISH_DLX ||
            !dead_letters_want_refused(rules, message))
            return NULL;
        rules->arrival = ARRIVES_TO_DIE;
        intake->needs_group = true;
    }
    return rules_lane_for(rules, message);
}

void rules_note_push(struct rules *rules, struct intake *intake, log_position position)
{
    if (rules->arrival == ARRIVES_TO_DIE)
        return;
    dedup_remember(rules, intake, position);
    if (rules->arrival == ARRIVES_READY)
        limits_note_push(rules, intake);
}

void rules_note_delivery(struct rules *rules, struct delivery *delivery)
{
    rules->are_heads_known = false;
    delivery->return_count = returns_count(delivery->lane, &delivery->entry);
    if (delivery->return_count > 0)
        delivery->is_redelivery = true;
    if (rules->terms.is_quorum) {
        rules->high_priority_run = quorum_run_after(rules->high_priority_run, delivery->lane);
        rules->queue->backlog.ignores_priority = rules->high_priority_run == QUORUM_HIGH_RUN;
    }
}

void rules_note_answer(struct rules *rules)
{
    if (rules->awaits_handover && rules->queue->unanswered_count == 0)
        queue_schedule(rules->queue);
}

void rules_run(struct rules *rules)
{
    if (rules->queue->is_deleted) {
        remnant_run(rules->queue);
        return;
    }
    if (rules->awaits_handover && rules->queue->unanswered_count == 0)
        consumers_activate_next(rules->queue);
    limits_tend(rules);
    dead_letters_run(rules);
    returns_run(rules);
    delays_run(rules);
    limits_rest(rules);
}

void rules_note_use(struct rules *rules)
{
    struct broker *broker = rules->queue->broker;
    if (rules->terms.expires_ms == UNLIMITED || rules->queue->consumer_count > 0 ||
        rules->queue->is_deleted)
        timer_stop(&broker->timers, &rules->disuse);
    else
        timer_start(&broker->timers, &rules->disuse,
                    broker->clock->now_ms + rules->terms.expires_ms + 1);
}

void rules_purge(struct rules *rules)
{
    rules->are_heads_known = false;
    delays_erase(rules);
    dead_letters_purge_held(rules);
    if (rules->retrying)
        backlog_for_each(lane, rules->retrying)
            lane_purge(lane);
}

uint64_t rules_waiting_count(const struct rules *rules)
{
    return delays_count(rules) + dead_letters_held_count(rules) +
           (rules->retrying ? backlog_count(rules->retrying) : 0);
}

void rules_park(struct rules *rules, struct backlog **parked, const struct lane *from,
                struct entry entry, size_t body_size)
{
    if (!*parked) {
        *parked = memory_alloc(sizeof **parked);
        backlog_init_parked(*parked, rules->queue);
        (*parked)->ignores_priority = true;
    }
    lane_set_aside(backlog_lane_like(*parked, from), from, entry, body_size);
    queue_schedule(rules->queue);
}

void rules_start_timer(const struct rules *rules, struct timer *timer, uint64_t wall_ms)
{
    struct broker *broker = rules->queue->broker;
    uint64_t wait_ms = wall_ms - MIN(wall_ms, broker->clock->wall_ms);
    timer_start(&broker->timers, timer,
                broker->clock->now_ms + MAX(MIN(wait_ms, (uint64_t)TIMER_MAX_MS), 1));
}
