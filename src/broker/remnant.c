#include "broker/remnant.h"

#include "broker/dead_letters.h"
#include "broker/limits.h"

bool remnant_is_needed(struct queue *queue)
{
    struct rules *rules = queue->rules;
    if (!rules || !rules->terms.dead_letter_exchange.data)
        return false;
    rules->are_heads_known = false;
    limits_tend(rules);
    return !limits_are_met(rules) || dead_letters_count(rules) > 0;
}

void remnant_begin(struct queue *queue, uint64_t deleted_ms)
{
    struct rules *rules = rules_of(queue);
    queue_dismiss_clients(queue);
    list_append(&queue->vhost->remnants, &queue->owner_link);
    rules->deleted_ms = deleted_ms;
    rules_note_use(rules);
    rules_erase(rules);
    timer_stop(&queue->broker->timers, &rules->insistence);
    queue_schedule(queue);
}

/* Deleting is the way to be rid of a damaged queue, so what can't be read is given up. */
void remnant_run(struct queue *queue)
{
    struct rules *rules = queue->rules;
    limits_tend(rules);
    dead_letters_run(rules);
    if (!limits_are_met(rules) && !queue_is_unreadable(queue))
        return;
    backlog_for_each(lane, &queue->backlog)
        lane_purge(lane);
    if (dead_letters_count(rules) == 0 || dead_letters_are_stalled(rules))
        vhost_remove_remnant(queue->vhost, queue);
}
