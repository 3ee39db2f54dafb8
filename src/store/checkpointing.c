#include "store/checkpointing.h"

enum {
    /* This much log may follow a checkpoint, which bounds the time to recover. */
    REPLAY_TARGET_BYTES = 32 * MIB,
    CHECKPOINT_BYTES_PER_MS = KIB,
    REST_MS = 500,
};

static void run_writing(struct job *job)
{
    struct checkpointing *checkpointing = CONTAINER_OF(job, struct checkpointing, chore.job);
    struct chore *chore = &checkpointing->chore;
    chore->succeeded =
        checkpoint_write(chore->workshop->layout, checkpointing->pending.number,
                         checkpointing->newest, &checkpointing->pending_bytes, &chore->error);
}

static void finish_writing(struct job *job)
{
    struct checkpointing *checkpointing = CONTAINER_OF(job, struct checkpointing, chore.job);
    if (chore_end(&checkpointing->chore,
                  "without checkpoints the log grows, and the next start takes longer")) {
        checkpointing->older = checkpointing->newest;
        checkpointing->newest = checkpointing->pending.number;
        checkpointing->newest_position = checkpointing->pending.position;
    }
    checkpointing->has_ended_run = checkpointing->pending.ends_run;
    checkpointing->finished_count++;
    checkpointing->pending = (struct checkpoint){0};
    buffer_free(&checkpointing->pending_bytes);
}

void checkpointing_init(struct checkpointing *checkpointing, const struct workshop *workshop,
                        const struct recovered *recovered, uint64_t changes_limit)
{
    *checkpointing = (struct checkpointing){
        .changes_limit = changes_limit,
        .highest = recovered->highest_checkpoint,
        .newest = recovered->checkpoint,
        .newest_position = recovered->checkpoint_position,
        /* So that what was just replayed isn't replayed again. */
        .segment = MAX(position_segment(recovered->end), 1),
        .size = recovered->checkpoint_size,
        .definition_count = workshop->catalog->definitions.count,
    };
    chore_init(&checkpointing->chore, workshop, run_writing, finish_writing);
}

void checkpointing_free(struct checkpointing *checkpointing)
{
    buffer_free(&checkpointing->pending_bytes);
}

/* Each checkpoint holds every definition, so at a fixed count the cost of making many of them would
 * grow with the square. Replaying half as many changes takes no longer than loading it. */
static bool has_enough_changes(const struct checkpointing *checkpointing)
{
    return checkpointing->changes >= checkpointing->changes_limit &&
           (!checkpointing->limit_grows ||
            checkpointing->changes >= checkpointing->definition_count / 2);
}

uint64_t checkpointing_due_ms(const struct checkpointing *checkpointing)
{
    if (checkpointing_is_pending(checkpointing))
        return UINT64_MAX;
    const struct writer *writer = checkpointing->chore.workshop->writer;
    uint64_t retry_at_ms = checkpointing->chore.retry_at_ms;
    uint64_t logged_bytes = writer->closed_bytes - checkpointing->closed_bytes;
    if (checkpointing->wish == CHECKPOINT_NOW || has_enough_changes(checkpointing) ||
        checkpointing->segment != writer->segment->number ||
        logged_bytes >=
            MAX((uint64_t)REPLAY_TARGET_BYTES, checkpointing->size * LOG_BYTES_PER_CHECKPOINT_BYTE))
        return retry_at_ms;
    uint64_t rested_at_ms =
        checkpointing->taken_at_ms + REST_MS + checkpointing->size / CHECKPOINT_BYTES_PER_MS;
    return checkpointing->wish == CHECKPOINT_SOON ? MAX(retry_at_ms, rested_at_ms) : UINT64_MAX;
}

void checkpointing_take(struct checkpointing *checkpointing, bool ends_run)
{
    assert(!checkpointing_is_pending(checkpointing));
    const struct workshop *workshop = checkpointing->chore.workshop;
    struct writer *writer = workshop->writer;
    writer_close_batch(writer);
    writer_want_sync(writer);
    checkpointing->pending =
        (struct checkpoint){++checkpointing->highest, writer->end, ends_run, 0};
    checkpoint_encode(&checkpointing->pending, workshop->catalog, &checkpointing->pending_bytes);

    const struct segment_slots *slots = &workshop->catalog->segments;
    for (size_t i = 0; segment_slots_at(slots, i)->number < position_segment(writer->end); i++) {
        struct segment *segment = segment_slots_at(slots, i)->segment;
        if (segment->durable_extents == 0 && segment->dead_since_checkpoint == 0)
            segment->dead_since_checkpoint = checkpointing->pending.number;
    }
    checkpointing->segment = writer->segment->number;
    checkpointing->closed_bytes = writer->closed_bytes;
    checkpointing->size = checkpointing->pending_bytes.size;
    checkpointing->definition_count = workshop->catalog->definitions.count;
    checkpointing->taken_at_ms = workshop->now_ms;
    checkpointing->changes = 0;
    checkpointing->wish = CHECKPOINT_UNWISHED;
}

void checkpointing_run(struct checkpointing *checkpointing)
{
    if (checkpointing_is_pending(checkpointing) && !checkpointing->chore.is_busy &&
        writer_committed(checkpointing->chore.workshop->writer) >= checkpointing->pending.position)
        chore_start(&checkpointing->chore);
}
