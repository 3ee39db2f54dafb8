#include "store/compaction.h"

#include <errno.h>
#include <inttypes.h>

#include "store/disposal.h"

/* Segments that were replaced before may still lie among the sources. */
static struct segment *next_source(const struct compaction *compaction,
                                   const struct segment *previous)
{
    const struct segment_slots *slots = &compaction->chore.workshop->catalog->segments;
    for (size_t i =
             segment_slots_search(slots, previous ? previous->number + 1 : compaction->plan.first);
         segment_slots_at(slots, i)->number <= compaction->plan.last; i++)
        if (segment_slots_at(slots, i)->segment->state != SEGMENT_REPLACED)
            return segment_slots_at(slots, i)->segment;
    return NULL;
}

#define for_each_source(source, compaction) \
    for (struct segment * (source) = NULL; ((source) = next_source(compaction, source));)

static void end(struct compaction *compaction)
{
    for_each_source(source, compaction)
        source->state = SEGMENT_AT_REST;
    compaction_free(compaction);
    compaction->stage = COMPACTION_IDLE;
}

static void run_step(struct job *job)
{
    struct compaction *compaction = CONTAINER_OF(job, struct compaction, chore.job);
    compaction->chore.succeeded = merge_step(compaction->merge, &compaction->chore.error);
}

static void give_up_hope(struct compaction *compaction)
{
    for_each_source(source, compaction)
        source->hopeless = source->live;
}

static void finish_step(struct job *job)
{
    struct compaction *compaction = CONTAINER_OF(job, struct compaction, chore.job);
    const struct merge *merge = compaction->merge;
    if (merge->damaged_source)
        catalog_find_segment(compaction->chore.workshop->catalog, merge->damaged_source)
            ->is_damaged = true;
    bool ok = chore_end(&compaction->chore, merge->damaged_source
                                                ? "it can't be compacted; " REPAIR_ADVICE
                                                : "compaction has to wait");
    if (merge->outcome == MERGE_HOPELESS ||
        (!ok && error_is_lack_of_space(&compaction->chore.error)))
        give_up_hope(compaction);
    if (!ok || merge->outcome == MERGE_HOPELESS)
        end(compaction);
    else if (merge->outcome == MERGE_WRITTEN)
        compaction->stage = COMPACTION_INSTALLING;
}

static void run_install(struct job *job)
{
    struct compaction *compaction = CONTAINER_OF(job, struct compaction, chore.job);
    struct chore *chore = &compaction->chore;
    const struct layout *layout = chore->workshop->layout;
    struct merge_output *output = &compaction->merge->output;
    int lock;
    chore->succeeded = segments_lock(layout, &lock, &chore->error);
    if (chore->succeeded) {
        char *path = directory_path_of(&layout->segments, compaction->plan.last);
        struct disposal replaced = disposal_begin(layout, memory_strdup(path));
        bool is_renamed = file_rename(&output->file, path, &chore->error);
        chore->succeeded = is_renamed && directory_sync(&layout->segments, &chore->error);
        compaction->is_in_doubt =
            !chore->succeeded && (is_renamed || !error_is_lack_of_space(&chore->error));
        segments_unlock(layout, lock);
        disposal_end(&replaced);
    }
    if (!chore->succeeded && chore->error.code != EWOULDBLOCK)
        merge_output_discard(output);
}

static void install(struct compaction *compaction)
{
    const struct workshop *workshop = compaction->chore.workshop;
    struct segment *merged = compaction->merge->output.segment;
    uint64_t source_bytes = 0;
    for_each_source(source, compaction)
        source_bytes += source->end;
    log_info(workshop->logger,
             "compacted segments %" PRIu64 " to %" PRIu64 ", from %" PRIu64 " bytes to %" PRIu64,
             merged->merged_from, merged->number, source_bytes, merged->end);
    compaction->reclaimed_bytes += source_bytes - MIN(source_bytes, merged->end);
    compaction->merge->output.segment = NULL;
    catalog_install_merged(workshop->catalog, merged);
    compaction->installed_count++;
}

static void finish_install(struct job *job)
{
    struct compaction *compaction = CONTAINER_OF(job, struct compaction, chore.job);
    if (chore_end(&compaction->chore, "compaction can't be finished")) {
        install(compaction);
        end(compaction);
    } else if (compaction->chore.error.code == EWOULDBLOCK) {
        for_each_source(source, compaction)
            source->state = SEGMENT_MERGING;
    } else if (!compaction->is_in_doubt) {
        end(compaction);
    }
}

static void start_merge(struct compaction *compaction)
{
    const struct workshop *workshop = compaction->chore.workshop;
    const struct compaction_plan *plan = &compaction->plan;
    struct merge *merge = merge_new(workshop->layout, plan->first, plan->last, plan->limit_bytes,
                                    compaction->reserve_kept_bytes);
    merge->checkpoint = compaction->checkpointing->older;
    merge->step_messages = compaction->step_messages;
    for_each_source(source, compaction)
        merge_add_source(merge, source);
    map_for_each(struct store_lane, lane, &workshop->catalog->lanes) {
        for (size_t i = 0; lane_id_is_volatile(lane->id) && i < extents_count(&lane->extents);
             i++) {
            const struct extent *extent = extents_at(&lane->extents, i);
            merge_want(merge, lane->id, &lane->live, extent->segment->number,
                       (struct range){extent->first, extent->end});
        }
    }
    compaction->merge = merge;
    compaction->stage = COMPACTION_MERGING;
}

/* Keeps new readers out. Returns whether the last has left. */
static bool close_sources(struct compaction *compaction)
{
    uint64_t readers = 0;
    for_each_source(source, compaction) {
        source->state = SEGMENT_BEING_REPLACED;
        readers += source->readers;
    }
    return readers == 0;
}

static void start_job(struct compaction *compaction, void (*run)(struct job *job),
                      void (*finish)(struct job *job))
{
    compaction->chore.job = (struct job){.run = run, .finish = finish};
    chore_start(&compaction->chore);
}

bool compaction_awaits_checkpoint(const struct compaction *compaction)
{
    return compaction->stage == COMPACTION_AWAITING &&
           compaction->checkpointing->older < compaction->awaited_checkpoint;
}

void compaction_run(struct compaction *compaction)
{
    if (compaction->stage == COMPACTION_IDLE || !chore_may_start(&compaction->chore) ||
        compaction->is_in_doubt)
        return;
    /* A checkpoint that is being written will remove the older one's file. */
    if (compaction->stage == COMPACTION_AWAITING && !compaction_awaits_checkpoint(compaction) &&
        !compaction->checkpointing->chore.is_busy)
        start_merge(compaction);
    if (compaction->stage == COMPACTION_MERGING)
        start_job(compaction, run_step, finish_step);
    else if (compaction->stage == COMPACTION_INSTALLING && close_sources(compaction))
        start_job(compaction, run_install, finish_install);
}

void compaction_begin(struct compaction *compaction, const struct compaction_plan *plan)
{
    compaction->plan = *plan;
    compaction->stage = COMPACTION_AWAITING;
    compaction->awaited_checkpoint = compaction->checkpointing->highest + 1;
    for_each_source(source, compaction)
        source->state = SEGMENT_MERGING;
}

void compaction_init(struct compaction *compaction, const struct workshop *workshop,
                     const struct checkpointing *checkpointing, uint64_t step_messages,
                     uint64_t reserve_kept_bytes)
{
    *compaction = (struct compaction){
        .checkpointing = checkpointing,
        .step_messages = step_messages,
        .reserve_kept_bytes = reserve_kept_bytes,
    };
    chore_init(&compaction->chore, workshop, run_step, finish_step);
}

void compaction_free(struct compaction *compaction)
{
    if (compaction->merge)
        merge_free(compaction->merge);
    compaction->merge = NULL;
}
