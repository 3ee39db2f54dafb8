#include "broker/dead_letters.h"

#include "broker/limits.h"
#include "broker/move.h"

enum {
    INSISTENCE_MS = 1000
};

struct message *dead_letter_new(const struct queue *queue, const struct message *message,
                                enum death_reason reason, bool with_body)
{
    if (!queue->rules || !queue->rules->terms.dead_letter_exchange.data)
        return NULL;
    const struct queue_terms *terms = &queue->rules->terms;
    const struct broker *broker = queue->broker;
    struct death death = {queue->name, reason, broker->clock->wall_ms, broker->x_death_max_entries};
    bool changes_key = terms->dead_letter_key.data != NULL;
    struct buffer properties = {0};
    deaths_put_properties(&properties, message, &death);
    struct slice key = changes_key ? terms->dead_letter_key : message_routing_key(message);
    struct slice body = with_body ? message_body(message) : SLICE("");
    struct message *letter = memory_check(
        message_new(terms->dead_letter_exchange, key, buffer_slice(&properties), body.size));
    slice_copy(message_body_space(letter), body);
    letter->persistent = message->persistent;
    letter->has_died = true;
    letter->has_new_key = changes_key || message->has_new_key;
    buffer_free(&properties);
    return letter;
}

static struct destinations *drop_cycles(struct destinations *queues, const struct message *letter)
{
    for (size_t left = destinations_count(queues); left > 0; left--) {
        struct destination *each = destinations_pop_first(queues);
        if (!deaths_would_cycle(letter, queue_of(each)->name))
            destinations_push(queues, each);
    }
    return queues;
}

struct destinations *dead_letter_route(const struct queue *queue, const struct message *letter)
{
    return drop_cycles(publish_route(queue->vhost, letter), letter);
}

bool dead_letter_would_be_refused(const struct destinations *queues, size_t body_size)
{
    for (size_t i = 0; i < destinations_count(queues); i++) {
        const struct rules *rules = queue_of(*destinations_at(queues, i))->rules;
        if (rules && limits_would_refuse(rules, 1, body_size))
            return true;
    }
    return false;
}

static void note_fate(struct lane *lane, uint64_t number, size_t body_size,
                      enum death_reason reason)
{
    if (lane->kind == LANE_KIND_DURABLE)
        store_note(lane->queue->broker->store, lane->stored,
                   (struct note){number, (uint32_t)body_size, 0, FATE_DEATH + reason});
}

void dead_letters_add(struct rules *rules, struct lane *lane, struct entry entry, size_t body_size,
                      enum death_reason reason)
{
    if (!rules->terms.dead_letter_exchange.data) {
        queue_settle(lane, &entry, body_size);
        return;
    }
    if (reason != DEATH_EXPIRED) /* that one would die again after a restart */
        note_fate(lane, entry.number, body_size, reason);
    rules_park(rules, &rules->dying[reason], lane, entry, body_size);
}

bool dead_letters_want_refused(const struct rules *rules, const struct message *message)
{
    return rules->terms.dead_letter_exchange.data &&
           !deaths_would_cycle(message, rules->queue->name);
}

/* Returns false if it has to wait. */
static bool send_first(struct rules *rules, struct lane *lane, enum death_reason reason)
{
    struct queue *queue = rules->queue;
    size_t body_size = lane_peek(lane)->message->body_size;
    struct message *letter = dead_letter_new(queue, lane_peek(lane)->message, reason, true);
    if (!letter) {
        struct entry entry = lane_pop(lane);
        queue_settle(lane, &entry, body_size);
        return true;
    }
    struct exchange *exchange = map_get(&queue->vhost->exchanges, message_exchange(letter));
    if (exchange && exchange->waiting_room)
        publish_stamp(queue->broker, letter);
    struct destinations *queues = publish_route(queue->vhost, letter);
    bool has_no_route = destinations_count(queues) == 0;
    drop_cycles(queues, letter);
    if (rules->terms.insists_on_dead_letters && !queue->is_deleted &&
        (has_no_route || dead_letter_would_be_refused(queues, body_size))) {
        timer_start(&queue->broker->timers, &rules->insistence,
                    queue->broker->clock->now_ms + INSISTENCE_MS);
        message_unref(letter);
        return false;
    }
    move_finish(lane, queues, (struct intake){.message = letter});
    return true;
}

void dead_letters_run(struct rules *rules)
{
    size_t left = MOVES_PER_TURN;
    for (enum death_reason reason = 0;
         reason < DEATH_REASON_COUNT && !timer_is_running(&rules->insistence); reason++) {
        struct lane *lane;
        while (left > 0 && (lane = move_next(rules, rules->dying[reason])) &&
               send_first(rules, lane, reason))
            left--;
    }
    if (left == 0)
        queue_schedule(rules->queue);
}

uint64_t dead_letters_count(const struct rules *rules)
{
    uint64_t count = 0;
    for (size_t i = 0; i < DEATH_REASON_COUNT; i++)
        count += rules->dying[i] ? backlog_count(rules->dying[i]) : 0;
    return count;
}

bool dead_letters_are_stalled(const struct rules *rules)
{
    bool has_failing = false;
    for (size_t i = 0; i < DEATH_REASON_COUNT; i++) {
        if (!rules->dying[i] || backlog_count(rules->dying[i]) == 0)
            continue;
        if (!backlog_is_failing(rules->dying[i]))
            return false;
        has_failing = true;
    }
    return has_failing;
}

uint64_t dead_letters_held_count(const struct rules *rules)
{
    return timer_is_running(&rules->insistence) ? dead_letters_count(rules) : 0;
}

void dead_letters_purge_held(struct rules *rules)
{
    for (size_t i = 0; timer_is_running(&rules->insistence) && i < DEATH_REASON_COUNT; i++)
        if (rules->dying[i])
            backlog_for_each(lane, rules->dying[i])
                lane_purge(lane);
}
