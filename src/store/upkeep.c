#include "store/upkeep.h"

#include <errno.h>
#include <inttypes.h>

enum {
    RETRY_MS = 1000,
    SURVEY_INTERVAL_MS = 500,
    /* This much log may follow a checkpoint, which bounds the time to recover... */
    REPLAY_TARGET_BYTES = 32 * MIB,
    /* ...unless checkpoints are so large that they would take a real share of the disk's time. */
    LOG_BYTES_PER_CHECKPOINT_BYTE = 16,
    CHECKPOINT_BYTES_PER_MS = KIB,
};

static struct chore *chore_of(struct job *job)
{
    return CONTAINER_OF(job, struct chore, job);
}

static bool chore_may_start(const struct chore *chore)
{
    return !chore->is_busy && chore->upkeep->now_ms >= chore->retry_at_ms;
}

static void chore_start(struct chore *chore, uint64_t number)
{
    chore->is_busy = true;
    chore->number = number;
    chore->upkeep->executor->submit(chore->upkeep->executor, &chore->job);
}

/* Returns whether it succeeded. A run of failures is logged once. */
static bool chore_end(struct chore *chore, const char *consequence)
{
    chore->is_busy = false;
    if (!chore->succeeded && !chore->is_failing)
        log_error(chore->upkeep->logger, "%s; %s", chore->error.message, consequence);
    chore->is_failing = !chore->succeeded;
    chore->retry_at_ms = chore->succeeded ? 0 : chore->upkeep->now_ms + RETRY_MS;
    return chore->succeeded;
}

static void run_making(struct job *job)
{
    struct chore *chore = chore_of(job);
    struct upkeep *upkeep = chore->upkeep;
    chore->succeeded = segment_file_create(upkeep->layout, chore->number, upkeep->making_salt,
                                           &upkeep->made_file, &chore->error);
}

static void finish_making(struct job *job)
{
    struct chore *chore = chore_of(job);
    struct upkeep *upkeep = chore->upkeep;
    if (!chore_end(chore, "once this segment is full, publishers wait until there is another"))
        return;
    struct segment *segment = catalog_find_segment(upkeep->writer->catalog, chore->number);
    segment->exists = true;
    segment->file = upkeep->made_file;
    upkeep->last_made_segment = segment->number;
}

static void make_segments(struct upkeep *upkeep)
{
    struct writer *writer = upkeep->writer;
    bool is_half_full = writer->offset > upkeep->layout->segment_size_bytes / 2;
    uint64_t last_needed = is_half_full ? writer->segment->number + 1 : writer->segment->number;
    if (upkeep->last_made_segment >= last_needed || !chore_may_start(&upkeep->making))
        return;
    if (is_half_full)
        writer_next_segment(writer);
    uint64_t number = upkeep->last_made_segment + 1;
    upkeep->making_salt = catalog_find_segment(writer->catalog, number)->salt;
    chore_start(&upkeep->making, number);
}

static void run_checkpointing(struct job *job)
{
    struct chore *chore = chore_of(job);
    struct upkeep *upkeep = chore->upkeep;
    chore->succeeded = checkpoint_write(upkeep->layout, chore->number, upkeep->newest_checkpoint,
                                        &upkeep->pending_bytes, &chore->error);
}

static void finish_checkpointing(struct job *job)
{
    struct chore *chore = chore_of(job);
    struct upkeep *upkeep = chore->upkeep;
    if (chore_end(chore, "without checkpoints the log grows, and the next start takes longer")) {
        upkeep->older_checkpoint = upkeep->newest_checkpoint;
        upkeep->newest_checkpoint = chore->number;
    }
    upkeep->has_ended_run = upkeep->pending.ends_run;
    upkeep->pending = (struct checkpoint){0};
    buffer_free(&upkeep->pending_bytes);
    upkeep->survey_at_ms = 0;
}

bool upkeep_wants_checkpoint(const struct upkeep *upkeep)
{
    if (upkeep_is_checkpointing(upkeep) || !chore_may_start(&upkeep->checkpointing))
        return false;
    uint64_t logged_bytes = upkeep->writer->closed_bytes - upkeep->checkpoint_closed_bytes;
    uint64_t rested_ms = upkeep->now_ms - upkeep->checkpoint_at_ms;
    return upkeep->changes >= upkeep->changes_per_checkpoint ||
           upkeep->checkpoint_segment != upkeep->writer->segment->number ||
           logged_bytes >= MAX((uint64_t)REPLAY_TARGET_BYTES,
                               upkeep->checkpoint_size * LOG_BYTES_PER_CHECKPOINT_BYTE) ||
           (upkeep->checkpoint_would_free_space &&
            rested_ms >= SURVEY_INTERVAL_MS + upkeep->checkpoint_size / CHECKPOINT_BYTES_PER_MS);
}

void upkeep_take_checkpoint(struct upkeep *upkeep, bool ends_run)
{
    assert(!upkeep_is_checkpointing(upkeep));
    struct writer *writer = upkeep->writer;
    writer_close_batch(writer);
    writer->sync_wanted = writer->end;
    upkeep->pending = (struct checkpoint){++upkeep->highest_checkpoint, writer->end, ends_run};
    checkpoint_encode(&upkeep->pending, writer->catalog, &upkeep->pending_bytes);

    const struct segment_slots *slots = &writer->catalog->segments;
    for (size_t i = 0; segment_slots_at(slots, i)->number < position_segment(writer->end); i++) {
        struct segment *segment = segment_slots_at(slots, i)->segment;
        if (segment->durable_extents == 0 && segment->dead_since_checkpoint == 0)
            segment->dead_since_checkpoint = upkeep->pending.number;
    }
    upkeep->checkpoint_segment = writer->segment->number;
    upkeep->checkpoint_closed_bytes = writer->closed_bytes;
    upkeep->checkpoint_size = upkeep->pending_bytes.size;
    upkeep->checkpoint_at_ms = upkeep->now_ms;
    upkeep->changes = 0;
    upkeep->checkpoint_would_free_space = false;
}

static void run_retiring(struct job *job)
{
    struct chore *chore = chore_of(job);
    chore->succeeded = segment_file_retire(chore->upkeep->layout, chore->number, &chore->error) ||
                       chore->error.code == ENOENT;
}

static void finish_retiring(struct job *job)
{
    struct chore *chore = chore_of(job);
    struct catalog *catalog = chore->upkeep->writer->catalog;
    if (chore_end(chore, "its space stays in use"))
        catalog_remove_segment(catalog, catalog_find_segment(catalog, chore->number));
    chore->upkeep->survey_at_ms = 0;
}

static void warn_of_growth(struct upkeep *upkeep, uint64_t needed_segments)
{
    bool has_too_many = needed_segments > upkeep->segment_count_limit;
    if (has_too_many && !upkeep->has_too_many_segments)
        log_warn(upkeep->logger,
                 "unacknowledged messages keep %" PRIu64
                 " segments in use, more than database.wal_segment_count (%" PRIu64 ")",
                 needed_segments, upkeep->segment_count_limit);
    upkeep->has_too_many_segments = has_too_many;
}

/* Recovery may have to use the older checkpoint, so only that one's word counts. */
static void survey_segments(struct upkeep *upkeep)
{
    const struct segment_slots *slots = &upkeep->writer->catalog->segments;
    uint64_t needed_segments = 1;
    upkeep->checkpoint_would_free_space = false;
    for (size_t i = 0; segment_slots_at(slots, i)->segment != upkeep->writer->segment; i++) {
        const struct segment *segment = segment_slots_at(slots, i)->segment;
        if (segment->durable_extents + segment->volatile_extents + segment->readers > 0)
            needed_segments++;
        else if (segment->dead_since_checkpoint == 0 ||
                 segment->dead_since_checkpoint > upkeep->older_checkpoint)
            upkeep->checkpoint_would_free_space = true;
        else if (chore_may_start(&upkeep->retiring))
            chore_start(&upkeep->retiring, segment->number);
    }
    warn_of_growth(upkeep, needed_segments);
    upkeep->survey_at_ms = upkeep->now_ms + SURVEY_INTERVAL_MS;
}

uint64_t upkeep_run(struct upkeep *upkeep)
{
    uint64_t now_ms = upkeep->now_ms;
    make_segments(upkeep);
    if (upkeep_is_checkpointing(upkeep) && !upkeep->checkpointing.is_busy &&
        upkeep->writer->synced >= upkeep->pending.position)
        chore_start(&upkeep->checkpointing, upkeep->pending.number);
    if (now_ms >= upkeep->survey_at_ms && !upkeep->pending.ends_run && !upkeep->has_ended_run)
        survey_segments(upkeep);

    bool has_one_segment = segment_slots_count(&upkeep->writer->catalog->segments) == 1;
    return has_one_segment ? UINT64_MAX : now_ms + SURVEY_INTERVAL_MS;
}

void upkeep_start(struct upkeep *upkeep, const struct recovered *recovered)
{
    upkeep->making =
        (struct chore){.job = {.run = run_making, .finish = finish_making}, .upkeep = upkeep};
    upkeep->checkpointing = (struct chore){
        .job = {.run = run_checkpointing, .finish = finish_checkpointing}, .upkeep = upkeep};
    upkeep->retiring =
        (struct chore){.job = {.run = run_retiring, .finish = finish_retiring}, .upkeep = upkeep};
    upkeep->last_made_segment = upkeep->writer->segment->number;
    upkeep->highest_checkpoint = recovered->highest_checkpoint;
    upkeep->newest_checkpoint = recovered->checkpoint;
    /* So that what was just replayed isn't replayed again. */
    upkeep->checkpoint_segment = MAX(position_segment(recovered->end), 1);
}

void upkeep_free(struct upkeep *upkeep)
{
    assert(!upkeep_is_busy(upkeep));
    buffer_free(&upkeep->pending_bytes);
}
