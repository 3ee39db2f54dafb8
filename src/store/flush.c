/* The end of a turn: deciding what is written, synced and checkpointed now, and what can wait. */
#include "store/internal.h"
#include "store/replication.h"

enum {
    /* Settlements and volatile messages wait this long for a batch that is needed anyway. */
    LAZY_WAIT_MS = 50,
    LAZY_MAX_BYTES = 256 * KIB,
    MARKER_AFTER_IDLE_MS = 250,
};

static bool is_write_urgent(const struct store *store)
{
    const struct writer *writer = &store->writer;
    if (store->unwritten_acks >= store->flush.ack_every_n)
        return true;
    return writer->open &&
           (writer->write_wanted > writer->end || writer->open->bytes.size >= LAZY_MAX_BYTES ||
            !list_is_empty(&store->fetcher.parked));
}

/* Returns when what has gathered is due to be written. */
static uint64_t write_deadline_ms(struct store *store, uint64_t now_ms)
{
    if (!store->writer.open && list_is_empty(&store->settling_lanes)) {
        store->lazy_since_ms = 0;
        store->unwritten_acks = 0;
        return UINT64_MAX;
    }
    if (store->lazy_since_ms == 0)
        store->lazy_since_ms = now_ms;
    return is_write_urgent(store) ? 0 : store->lazy_since_ms + LAZY_WAIT_MS;
}

/* With the writing thread idle: closes what is due, and returns when the next thing will be. */
static uint64_t close_due_batches(struct store *store, uint64_t now_ms)
{
    struct writer *writer = &store->writer;
    uint64_t deadline_ms = write_deadline_ms(store, now_ms);
    if (now_ms >= deadline_ms) {
        store_log_settlements(store);
        writer_close_batch(writer);
        store->lazy_since_ms = 0;
        store->unwritten_acks = 0;
        store->last_write_ms = now_ms;
        deadline_ms = UINT64_MAX;
    }
    if (deadline_ms < UINT64_MAX || writer->is_vouched_for)
        return deadline_ms;
    if (now_ms < store->last_write_ms + MARKER_AFTER_IDLE_MS)
        return store->last_write_ms + MARKER_AFTER_IDLE_MS;
    writer_add_marker(writer);
    writer_trim(writer);
    return UINT64_MAX;
}

/* Each batch takes a block, so on a full disk they must not outrun the checkpoints that free the
 * segments behind them. */
static bool may_close_batches(const struct store *store)
{
    const struct upkeep *upkeep = &store->upkeep;
    return !store->writer.is_busy && !store->writer.follows &&
           !(upkeep->supply.is_full && checkpointing_is_pending(&upkeep->checkpointing));
}

static uint64_t interval_deadline_ms(const struct store *store)
{
    return store->unsynced_since_ms > 0 ? store->unsynced_since_ms + store->flush.interval_ms
                                        : UINT64_MAX;
}

static uint64_t write_due_batches(struct store *store, uint64_t now_ms)
{
    struct writer *writer = &store->writer;
    if (now_ms >= interval_deadline_ms(store))
        writer_want_sync(writer);
    uint64_t deadline_ms = may_close_batches(store) ? close_due_batches(store, now_ms) : UINT64_MAX;
    writer_submit(writer);
    if (store->flush.mode != FLUSH_INTERVAL_MS || writer->unsynced_promises == 0)
        store->unsynced_since_ms = 0;
    else if (store->unsynced_since_ms == 0)
        store->unsynced_since_ms = now_ms;
    return writer->is_busy ? deadline_ms : MIN(deadline_ms, interval_deadline_ms(store));
}

static uint64_t take_due_checkpoint(struct store *store, uint64_t now_ms)
{
    struct checkpointing *checkpointing = &store->upkeep.checkpointing;
    uint64_t due_ms = checkpointing_due_ms(checkpointing);
    if (store->is_stopping)
        due_ms = checkpointing_is_pending(checkpointing) || checkpointing->has_ended_run
                     ? UINT64_MAX
                     : 0;
    if (now_ms >= due_ms) {
        store_log_settlements(store);
        checkpointing_take(checkpointing, store->is_stopping);
        store->last_write_ms = now_ms;
        due_ms = UINT64_MAX;
    }
    checkpointing_run(checkpointing);
    return due_ms;
}

uint64_t store_flush(struct store *store, uint64_t now_ms)
{
    if (store_failure(store) || store->is_halted)
        return UINT64_MAX;
    struct upkeep *upkeep = &store->upkeep;
    upkeep->workshop.now_ms = now_ms;
    if (!upkeep->supply.is_full)
        store->defined_while_full_bytes = 0;
    fetcher_resume(&store->fetcher);
    uint64_t reclaim_due_ms = store->is_stopping ? UINT64_MAX : upkeep_reclaim(upkeep);
    uint64_t checkpoint_due_ms = take_due_checkpoint(store, now_ms);
    uint64_t write_due_ms = write_due_batches(store, now_ms);
    /* Just after a job has left, there is room in the next, however busy the log is. */
    if (!store->is_stopping && staging_run(&store->staging))
        write_due_ms = write_due_batches(store, now_ms);
    upkeep->supply.checkpoint_bytes = upkeep->checkpointing.size;
    uint64_t supply_due_ms = supply_run(&upkeep->supply, store->is_stopping);
    return MIN(MIN(reclaim_due_ms, checkpoint_due_ms), MIN(write_due_ms, supply_due_ms));
}

const struct error *store_failure(const struct store *store)
{
    if (writer_has_failed(&store->writer))
        return &store->writer.job.error;
    const struct error *stuck = store->is_stopping ? supply_failure(&store->upkeep.supply) : NULL;
    return stuck ? stuck : compaction_failure(&store->upkeep.compaction);
}

void store_stop(struct store *store)
{
    store_log_settlements(store);
    if (!store->writer.is_vouched_for)
        writer_add_marker(&store->writer);
    store->is_stopping = true;
    supply_try_again(&store->upkeep.supply);
}

bool store_has_stopped(const struct store *store)
{
    return (store->upkeep.checkpointing.has_ended_run || store_failure(store)) &&
           store_is_idle(store);
}
