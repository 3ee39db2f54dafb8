#include "model.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

const char *slot_name(enum slot slot)
{
    static const char *const names[SLOT_END] = {
        [SLOT_KEEPER] = "keeper",       [SLOT_PLAIN] = "plain",
        [SLOT_REJECTING] = "rejecting", [SLOT_DEAD_LETTERS] = "dead-letters",
        [SLOT_RULED] = "ruled",         [SLOT_STREAM] = "store.stream",
        [SLOT_POLICY] = "the policy",
    };
    return names[slot];
}

static void reset_changes(struct model *model)
{
    changes_clear(&model->changes);
    changes_push(&model->changes, (struct change){.what = "nothing"});
    changes_push(&model->changes, (struct change){.what = "what the recovery before showed",
                                                  .confirmed_ms = 1,
                                                  .is_always_synced = true});
}

static void free_queue(struct model_queue *queue)
{
    copies_free(&queue->copies);
    free(queue);
}

void model_init(struct model *model)
{
    *model = (struct model){0};
    reset_changes(model);
}

void model_free(struct model *model)
{
    while (model_queues_count(&model->queues) > 0)
        free_queue(model_queues_pop_last(&model->queues));
    model_queues_free(&model->queues);
    changes_free(&model->changes);
}

change_id model_begin_change(struct model *model, const char *what)
{
    changes_push(&model->changes,
                 (struct change){.what = what, .begun = ++model->ticks, .ended = UINT64_MAX});
    return (change_id)changes_count(&model->changes) - 1;
}

void model_end_change(struct model *model, change_id id)
{
    model_change(model, id)->ended = ++model->ticks;
}

void model_confirm(struct model *model, change_id id, uint64_t now_ms)
{
    if (model_change(model, id)->confirmed_ms == 0)
        model_change(model, id)->confirmed_ms = now_ms;
}

void model_declare(struct model *model, enum slot slot, uint64_t id, change_id change)
{
    struct model_queue *queue = memory_alloc(sizeof *queue);
    *queue = (struct model_queue){.slot = slot, .id = id, .declared_by = change};
    model_queues_push(&model->queues, queue);
    model->current[slot] = queue;
}

bool model_add(struct model *model, enum slot slot, struct copy copy)
{
    copy.is_durable |= slot == SLOT_STREAM;
    copies_push(&model->current[slot]->copies, copy);
    return copy.is_durable;
}

struct copy *model_find_copy(const struct model_queue *queue, uint64_t number)
{
    for (size_t i = 0; i < copies_count(&queue->copies); i++)
        if (copies_at(&queue->copies, i)->number == number)
            return copies_at(&queue->copies, i);
    return NULL;
}

struct copy *model_first_ready(const struct model_queue *queue)
{
    for (size_t i = 0; i < copies_count(&queue->copies); i++)
        if (copy_is_ready(copies_at(&queue->copies, i)))
            return copies_at(&queue->copies, i);
    return NULL;
}

size_t model_ready_count(const struct model_queue *queue)
{
    size_t count = 0;
    for (size_t i = 0; i < copies_count(&queue->copies); i++)
        count += copy_is_ready(copies_at(&queue->copies, i));
    return count;
}

size_t model_live_count(const struct model_queue *queue)
{
    size_t count = 0;
    for (size_t i = 0; i < copies_count(&queue->copies); i++)
        count += copies_at(&queue->copies, i)->removed_by == CHANGE_NONE;
    return count;
}

static void rebase_queue(struct model_queue *queue)
{
    queue->declared_by = CHANGE_RECOVERED;
    queue->bound_by = queue->is_found_bound ? CHANGE_RECOVERED : CHANGE_NONE;
    queue->deleted_by = CHANGE_NONE;
    queue->is_found = queue->is_found_bound = false;
    for (size_t left = copies_count(&queue->copies); left > 0; left--) {
        struct copy copy = copies_pop_first(&queue->copies);
        if (!copy.is_found)
            continue;
        copy.added_by = CHANGE_RECOVERED;
        copy.removed_by = CHANGE_NONE;
        copy.is_found = copy.is_held = false;
        if (copy.found_return_count < copy.return_count)
            copy.retry_ms = 0;
        copy.return_count = copy.recovered_return_count = copy.found_return_count;
        memset(copy.returned_by, 0, sizeof copy.returned_by);
        copies_push(&queue->copies, copy);
    }
}

void model_rebase(struct model *model)
{
    for (enum slot slot = 0; slot < SLOT_END; slot++)
        model->current[slot] = NULL;
    for (size_t left = model_queues_count(&model->queues); left > 0; left--) {
        struct model_queue *queue = model_queues_pop_first(&model->queues);
        if (!queue->is_found) {
            free_queue(queue);
            continue;
        }
        rebase_queue(queue);
        model_queues_push(&model->queues, queue);
        model->current[queue->slot] = queue;
    }
    reset_changes(model);
    model->recovery_count++;
}
