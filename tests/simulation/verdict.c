#include "verdict.h"

#include <inttypes.h>

#include "base/memory.h"
#include "failure.h"

struct inquiry {
    struct model *model;
    bool has_learnt;
    uint64_t last_begun; /* of the changes that left a trace */
};

static bool has_happened(const struct inquiry *inquiry, change_id id)
{
    return model_change(inquiry->model, id)->has_happened;
}

static void conclude(struct inquiry *inquiry, change_id id)
{
    struct change *change = model_change(inquiry->model, id);
    if (id == CHANGE_NONE)
        return;
    inquiry->has_learnt |= !change->has_happened;
    inquiry->last_begun = MAX(inquiry->last_begun, change->begun);
    change->has_happened = true;
}

/* The confirmed messages of that change and of those that surely came after it. */
static uint64_t count_messages_from(const struct model *model, const struct change *first)
{
    uint64_t count = 0;
    for (size_t i = 0; i < changes_count(&model->changes); i++) {
        const struct change *change = changes_at(&model->changes, i);
        if (change->confirmed_ms > 0 && (change == first || change->begun > first->ended))
            count += change->message_count;
    }
    return count;
}

static bool is_promised(const struct model *model, const struct change *change,
                        const struct flush_config *flush, const struct outage *outage)
{
    if (change->confirmed_ms == 0)
        return false;
    if (change->is_always_synced || flush->mode == FLUSH_ALWAYS || !outage->has_lost_cache)
        return true;
    if (flush->mode == FLUSH_EVERY_N)
        return count_messages_from(model, change) >= flush->every_n;
    return change->confirmed_ms + flush->interval_ms <= outage->caught_up_ms;
}

static bool is_return_found(const struct copy *copy, uint32_t index)
{
    return copy->found_return_count > copy->recovered_return_count + index;
}

static void infer_from_ruled(struct inquiry *inquiry, const struct copy *copy)
{
    if (copy->is_key_found)
        conclude(inquiry, copy->added_by);
    for (uint32_t i = 0; copy->is_found && i < RETURNS_TRACKED; i++)
        if (is_return_found(copy, i))
            conclude(inquiry, copy->returned_by[i]);
}

static void infer_from_queue(struct inquiry *inquiry, const struct model_queue *queue)
{
    if (queue->is_found)
        conclude(inquiry, queue->declared_by);
    else if (has_happened(inquiry, queue->declared_by))
        conclude(inquiry, queue->deleted_by);
    if (queue->is_found_bound)
        conclude(inquiry, queue->bound_by);
    for (size_t i = 0; i < copies_count(&queue->copies); i++) {
        const struct copy *copy = copies_at(&queue->copies, i);
        if (queue->slot == SLOT_RULED && queue->is_found)
            infer_from_ruled(inquiry, copy);
        if (copy->is_found)
            conclude(inquiry, copy->added_by);
        else if (copy->is_durable && has_happened(inquiry, copy->added_by))
            conclude(inquiry, queue->is_found ? copy->removed_by : queue->declared_by);
    }
}

/* Of what was confirmed, only a suffix may be lost. */
static void infer_from_order(struct inquiry *inquiry)
{
    for (change_id id = 0; id < changes_count(&inquiry->model->changes); id++) {
        const struct change *change = model_change(inquiry->model, id);
        if (change->confirmed_ms > 0 && change->ended < inquiry->last_begun)
            conclude(inquiry, id);
        if (change->has_happened)
            conclude(inquiry, change->original);
    }
}

static void forbid(const struct inquiry *inquiry, change_id id, const struct model_queue *queue,
                   const struct copy *copy, const char *finding)
{
    const struct change *change = model_change(inquiry->model, id);
    if (!change->has_happened)
        return;
    const char *reason = change->confirmed_ms > 0 ? "was confirmed" : "survived in part";
    if (copy)
        fail_run("message %" PRIu64 " in %s %s, though change %" PRIu32 " (%s) %s", copy->number,
                 slot_name(queue->slot), finding, id, change->what, reason);
    fail_run("%s %s, though change %" PRIu32 " (%s) %s", slot_name(queue->slot), finding, id,
             change->what, reason);
}

static void check_ruled(const struct inquiry *inquiry, const struct model_queue *queue,
                        const struct copy *copy)
{
    if (copy->is_durable && !copy->is_key_found)
        forbid(inquiry, copy->added_by, queue, copy, "has lost its key");
    require(copy->is_durable || !copy->is_key_found,
            "the key of transient message %" PRIu64 " has survived", copy->number);
    if (!copy->is_found)
        return;
    if (copy->found_return_count < copy->recovered_return_count)
        forbid(inquiry, CHANGE_RECOVERED, queue, copy, "has a lower count");
    for (uint32_t i = 0; i < RETURNS_TRACKED; i++)
        if (!is_return_found(copy, i))
            forbid(inquiry, copy->returned_by[i], queue, copy, "has a lower count");
}

static void check_queue(const struct inquiry *inquiry, const struct model_queue *queue)
{
    if (!queue->is_found) {
        if (queue->deleted_by == CHANGE_NONE)
            forbid(inquiry, queue->declared_by, queue, NULL, "is lost");
        return;
    }
    forbid(inquiry, queue->deleted_by, queue, NULL, "is back");
    if (!queue->is_found_bound)
        forbid(inquiry, queue->bound_by, queue, NULL, "has lost its binding");
    require(!queue->is_found_bound || queue->bound_by != CHANGE_NONE,
            "%s has a binding that nobody made", slot_name(queue->slot));
    for (size_t i = 0; i < copies_count(&queue->copies); i++) {
        const struct copy *copy = copies_at(&queue->copies, i);
        if (copy->is_found)
            forbid(inquiry, copy->removed_by, queue, copy, "is back");
        else if (copy->is_durable && copy->removed_by == CHANGE_NONE)
            forbid(inquiry, copy->added_by, queue, copy, "is lost");
        if (queue->slot == SLOT_RULED)
            check_ruled(inquiry, queue, copy);
    }
}

static void count_outcomes(const struct model *model, struct tally *tally)
{
    for (size_t i = CHANGE_RECOVERED + 1; i < changes_count(&model->changes); i++) {
        const struct change *change = changes_at(&model->changes, i);
        if (change->has_happened)
            tally->counts[change->confirmed_ms > 0 ? EVENT_CONFIRM : EVENT_UNCONFIRMED_KEPT]++;
    }
}

static void count_losses(const struct model *model, const struct model_queue *queue,
                         struct tally *tally)
{
    for (size_t i = 0; queue->is_found && i < copies_count(&queue->copies); i++) {
        const struct copy *copy = copies_at(&queue->copies, i);
        bool is_confirmed = model_change(model, copy->added_by)->confirmed_ms > 0;
        if (copy->is_durable && !copy->is_found && copy->removed_by == CHANGE_NONE)
            tally->counts[is_confirmed ? EVENT_CONFIRMED_LOST : EVENT_UNCONFIRMED_LOST]++;
    }
}

void verdict_reach(struct model *model, const struct flush_config *flush,
                   const struct outage *outage, struct tally *tally)
{
    struct inquiry inquiry = {.model = model, .has_learnt = true};
    for (size_t i = 0; i < changes_count(&model->changes); i++) {
        struct change *change = changes_at(&model->changes, i);
        change->has_happened = is_promised(model, change, flush, outage);
    }
    while (inquiry.has_learnt) {
        inquiry.has_learnt = false;
        for (size_t i = 0; i < model_queues_count(&model->queues); i++)
            infer_from_queue(&inquiry, *model_queues_at(&model->queues, i));
        infer_from_order(&inquiry);
    }
    for (size_t i = 0; i < model_queues_count(&model->queues); i++) {
        check_queue(&inquiry, *model_queues_at(&model->queues, i));
        count_losses(model, *model_queues_at(&model->queues, i), tally);
    }
    count_outcomes(model, tally);
}
