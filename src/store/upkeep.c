#include "store/upkeep.h"

#include <errno.h>
#include <inttypes.h>

enum {
    SURVEY_INTERVAL_MS = 500,
    URGENT_CENSUS_INTERVAL_MS = 500,
    QUOTA_ALARM_MIN_MS = 500, /* one segment may be more than its margin */
};

static bool lacks_disk(const struct upkeep *upkeep)
{
    return upkeep->supply.is_full || upkeep->supply.is_short;
}

static bool needs_space(const struct upkeep *upkeep)
{
    return lacks_disk(upkeep) || upkeep->is_over_quota;
}

static void run_retiring(struct job *job)
{
    struct upkeep *upkeep = CONTAINER_OF(job, struct upkeep, retiring.job);
    struct chore *chore = &upkeep->retiring;
    const struct layout *layout = upkeep->workshop.layout;
    int lock;
    chore->succeeded = segments_lock(layout, &lock, &chore->error) &&
                       (segment_file_retire(layout, upkeep->retiring_number,
                                            upkeep->may_keep_retired, &chore->error) ||
                        chore->error.code == ENOENT);
    segments_unlock(layout, lock);
}

static void finish_retiring(struct job *job)
{
    struct upkeep *upkeep = CONTAINER_OF(job, struct upkeep, retiring.job);
    struct catalog *catalog = upkeep->workshop.catalog;
    if (!chore_end(&upkeep->retiring, "its space stays in use"))
        return;
    catalog_remove_segment(catalog, catalog_find_segment(catalog, upkeep->retiring_number));
    supply_note_freed_space(&upkeep->supply);
    upkeep->survey_at_ms = 0;
}

static void retire(struct upkeep *upkeep, const struct segment *segment)
{
    if (!chore_may_start(&upkeep->retiring))
        return;
    upkeep->retiring_number = segment->number;
    /* On a full disk, what is given back may never be had again. */
    const struct layout *layout = upkeep->workshop.layout;
    upkeep->may_keep_retired =
        upkeep->supply.is_full
            ? segment->size == layout_small_segment_bytes(layout)
            : !needs_space(upkeep) && segment->size >= layout->brief_segment_bytes;
    chore_start(&upkeep->retiring);
}

static void wish_for_checkpoint(struct upkeep *upkeep)
{
    if (!checkpointing_is_pending(&upkeep->checkpointing))
        upkeep->checkpointing.wish = needs_space(upkeep) ? CHECKPOINT_NOW : CHECKPOINT_SOON;
}

static void warn_of_growth(struct upkeep *upkeep, uint64_t needed_segments)
{
    bool has_too_many = needed_segments > upkeep->segment_count_limit;
    if (has_too_many && !upkeep->has_too_many_segments)
        log_warn(upkeep->workshop.logger,
                 "unacknowledged messages keep %" PRIu64
                 " segments in use, more than database.wal_segment_count (%" PRIu64 ")",
                 needed_segments, upkeep->segment_count_limit);
    upkeep->has_too_many_segments = has_too_many;
}

static bool is_in_use(const struct segment *segment)
{
    return !segment->is_sealed || segment_has_live_records(segment) || segment->readers > 0 ||
           segment->state == SEGMENT_MERGING || segment->state == SEGMENT_BEING_REPLACED;
}

static uint64_t first_kept(const struct upkeep *upkeep)
{
    return needs_space(upkeep) ? UINT64_MAX : upkeep->kept_from;
}

static void survey_segments(struct upkeep *upkeep)
{
    const struct segment_slots *slots = &upkeep->workshop.catalog->segments;
    uint64_t needed_segments = 0;
    upkeep->surveyed_bytes = 2 * upkeep->checkpointing.size;
    upkeep->surveyed_closed_bytes = upkeep->workshop.writer->closed_bytes;
    for (size_t i = 0; i < segment_slots_count(slots); i++) {
        const struct segment *segment = segment_slots_at(slots, i)->segment;
        upkeep->surveyed_bytes += segment->end;
        if (is_in_use(segment))
            needed_segments += segment->end > 0;
        else if (!segment_is_dead_by(segment, upkeep->checkpointing.older))
            wish_for_checkpoint(upkeep);
        else if (segment->number < first_kept(upkeep))
            retire(upkeep, segment);
    }
    warn_of_growth(upkeep, needed_segments);
    upkeep->survey_at_ms = upkeep->workshop.now_ms + SURVEY_INTERVAL_MS;
}

uint64_t upkeep_used_bytes(const struct upkeep *upkeep)
{
    return upkeep->surveyed_bytes + upkeep->workshop.writer->closed_bytes -
           upkeep->surveyed_closed_bytes;
}

static void judge_quota(struct upkeep *upkeep)
{
    uint64_t limit_bytes =
        upkeep->quota_bytes - (upkeep->is_over_quota ? upkeep->quota_bytes / 10 : 0);
    bool was_over = upkeep->is_over_quota;
    uint64_t now_ms = upkeep->workshop.now_ms;
    upkeep->is_over_quota = (limit_bytes > 0 && upkeep_used_bytes(upkeep) > limit_bytes) ||
                            now_ms < upkeep->over_quota_until_ms;
    if (upkeep->is_over_quota && !was_over) {
        upkeep->survey_at_ms = 0;
        upkeep->over_quota_until_ms = now_ms + QUOTA_ALARM_MIN_MS;
    }
}

/* Only a sealed segment can give space back. */
static void seal_if_wasteful(struct upkeep *upkeep)
{
    struct writer *writer = upkeep->workshop.writer;
    const struct segment *segment = writer->segment;
    uint64_t live_bytes = segment_live_bytes(segment);
    uint64_t small_bytes = layout_small_segment_bytes(upkeep->workshop.layout);
    bool wastes_disk = lacks_disk(upkeep) && segment->size > 2 * small_bytes;
    bool wastes_quota = upkeep->is_over_quota &&
                        segment->end - live_bytes >= MAX(MIN(small_bytes, upkeep->quota_bytes / 8),
                                                         UINT64_C(4) * BLOCK_BYTES);
    if (!writer->follows && (wastes_disk || wastes_quota))
        writer_seal_segment(writer);
}

static void plan_compaction(struct upkeep *upkeep)
{
    const struct workshop *workshop = &upkeep->workshop;
    const struct segment *oldest = segment_slots_first(&workshop->catalog->segments)->segment;
    bool ends_interval = workshop->now_ms >= upkeep->interval_ends_ms;
    if (ends_interval)
        upkeep->interval_ends_ms = workshop->now_ms + upkeep->compaction_config.interval_s * 1000;
    upkeep->census_at_ms = workshop->now_ms + URGENT_CENSUS_INTERVAL_MS;
    if (!oldest->is_sealed && !needs_space(upkeep))
        return;

    census_take(workshop->catalog, ends_interval);
    seal_if_wasteful(upkeep);
    struct compaction_terms terms = {
        .config = &upkeep->compaction_config,
        .segment_size_bytes = workshop->layout->segment_size_bytes,
        .first_kept = first_kept(upkeep),
        .needs_space = needs_space(upkeep),
        .needs_fewer = upkeep->has_too_many_segments,
        .output_max_bytes =
            upkeep->supply.is_full ? supply_compaction_bytes(&upkeep->supply) : UINT64_MAX,
    };
    struct compaction_plan plan;
    if (compaction_plan(workshop->catalog, &terms, &plan))
        compaction_begin(&upkeep->compaction, &plan);
}

static void compact(struct upkeep *upkeep, bool has_just_installed)
{
    struct compaction *compaction = &upkeep->compaction;
    uint64_t now_ms = upkeep->workshop.now_ms;
    bool is_urgent = needs_space(upkeep) || upkeep->has_too_many_segments;
    bool is_due = has_just_installed || now_ms >= upkeep->interval_ends_ms ||
                  (is_urgent && now_ms >= upkeep->census_at_ms);
    if (compaction->stage == COMPACTION_IDLE && is_due)
        plan_compaction(upkeep);
    if (compaction_awaits_checkpoint(compaction))
        wish_for_checkpoint(upkeep);
    compaction_run(compaction);
}

uint64_t upkeep_reclaim(struct upkeep *upkeep)
{
    bool has_installed = upkeep->compaction.installed_count != upkeep->surveyed_compactions;
    bool has_checkpointed = upkeep->checkpointing.finished_count != upkeep->surveyed_checkpoints;
    upkeep->surveyed_compactions = upkeep->compaction.installed_count;
    upkeep->surveyed_checkpoints = upkeep->checkpointing.finished_count;
    if (has_installed || has_checkpointed)
        supply_note_freed_space(&upkeep->supply);
    if (has_installed || has_checkpointed || upkeep->workshop.now_ms >= upkeep->survey_at_ms)
        survey_segments(upkeep);
    judge_quota(upkeep);
    compact(upkeep, has_installed);
    return upkeep->survey_at_ms;
}

bool upkeep_start(struct upkeep *upkeep, const struct store_options *options,
                  const struct recovered *recovered, struct error *error)
{
    const struct workshop *workshop = &upkeep->workshop;
    upkeep->compaction_config = options->compaction;
    upkeep->segment_count_limit = options->segment_count;
    upkeep->quota_bytes = options->quota_bytes;
    upkeep->kept_from = UINT64_MAX;
    upkeep->supply.checkpoint_bytes = recovered->checkpoint_size;
    merge_output_discard_leftover(workshop->layout);
    bool ok = supply_start(&upkeep->supply, workshop, options->disk_free_bytes, error);
    chore_init(&upkeep->retiring, workshop, run_retiring, finish_retiring);
    checkpointing_init(&upkeep->checkpointing, workshop, recovered,
                       options->changes_per_checkpoint);
    upkeep->checkpointing.limit_grows = options->spaces_checkpoints;
    compaction_init(&upkeep->compaction, workshop, &upkeep->checkpointing,
                    options->compaction.step_messages, supply_settlement_bytes(&upkeep->supply));
    return ok;
}

bool upkeep_is_busy(const struct upkeep *upkeep)
{
    return upkeep->supply.chore.is_busy || upkeep->checkpointing.chore.is_busy ||
           upkeep->compaction.chore.is_busy || upkeep->retiring.is_busy;
}

void upkeep_free(struct upkeep *upkeep)
{
    assert(!upkeep_is_busy(upkeep));
    checkpointing_free(&upkeep->checkpointing);
    compaction_free(&upkeep->compaction);
}
