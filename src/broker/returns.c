#include "broker/returns.h"

#include <math.h>

#include "broker/dead_letters.h"
#include "broker/move.h"

uint32_t returns_count(const struct lane *lane, const struct entry *entry)
{
    const struct note *note =
        lane->stored ? notes_find(store_lane_contents(lane->stored).notes, entry->number) : NULL;
    return note ? note->return_count : entry->message->return_count;
}

bool returns_take(struct rules *rules, struct delivery *delivery, bool counts)
{
    const struct queue_terms *terms = &rules->terms;
    struct broker *broker = rules->queue->broker;
    bool retries = terms->retry_delay_ms > 0;
    rules->are_heads_known = false;
    if (!counts || (terms->delivery_limit == UNLIMITED && !retries && !terms->is_quorum))
        return false;
    uint32_t count = MIN(delivery->return_count + 1, RETURN_COUNT_MAX);
    if (count > terms->delivery_limit) {
        dead_letters_add(rules, delivery->lane, delivery->entry, delivery->body_size,
                         DEATH_DELIVERY_LIMIT);
        return true;
    }
    store_note(broker->store, queue_store_lane(delivery->lane),
               (struct note){delivery->entry.number, delivery->body_size, count,
                             retries ? FATE_RETRY : FATE_NONE});
    if (retries)
        rules_park(rules, &rules->retrying, delivery->lane, delivery->entry, delivery->body_size);
    return retries;
}

static uint64_t wait_ms_after(const struct queue_terms *terms, uint32_t return_count)
{
    double wait_ms = (double)terms->retry_delay_ms * pow(terms->retry_multiplier, return_count - 1);
    return wait_ms < (double)terms->retry_max_delay_ms ? (uint64_t)wait_ms
                                                       : terms->retry_max_delay_ms;
}

void returns_run(struct rules *rules)
{
    struct lane *lane;
    size_t left = MOVES_PER_TURN;
    for (; left > 0 && (lane = move_next(rules, rules->retrying)); left--) {
        uint32_t count = returns_count(lane, lane_peek(lane));
        struct message *message = move_own_first(lane);
        message->return_count = count;
        message->due_ms =
            rules->queue->broker->clock->wall_ms + wait_ms_after(&rules->terms, count) + 1;
        move_finish(lane, NULL, (struct intake){.message = message});
    }
    if (left == 0)
        queue_schedule(rules->queue);
}

void returns_restore(struct rules *rules, struct lane *lane, const struct notes *notes)
{
    for (size_t i = 0; i < notes_count(notes); i++) {
        const struct note *note = notes_at(notes, i);
        bool is_dying = note->fate >= FATE_DEATH && note->fate < FATE_DEATH + DEATH_REASON_COUNT;
        if ((is_dying || note->fate == FATE_RETRY) && lane_holds(lane, note->number))
            rules_park(rules, is_dying ? &rules->dying[note->fate - FATE_DEATH] : &rules->retrying,
                       lane, lane_withdraw(lane, note->number, note->body_size), note->body_size);
    }
}
