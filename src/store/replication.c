#include "store/replication.h"

#include <inttypes.h>

#include "base/random.h"
#include "store/apply.h"
#include "store/internal.h"

struct store_id store_id(const struct store *store)
{
    return store->layout.id;
}

const struct epochs *store_epochs(const struct store *store)
{
    return &store->catalog.epochs;
}

log_position store_end(const struct store *store)
{
    return store->writer.end;
}

log_position store_synced(const struct store *store)
{
    return store->writer.synced;
}

log_position store_checkpointed(const struct store *store)
{
    const struct checkpointing *checkpointing = &store->upkeep.checkpointing;
    return checkpointing->chore.is_busy ? checkpointing->pending.position
                                        : checkpointing->newest_position;
}

uint64_t store_bytes_after(const struct store *store, log_position position)
{
    const struct segment_slots *slots = &store->catalog.segments;
    uint64_t bytes = 0;
    for (size_t i = segment_slots_search(slots, position_segment(position));
         i < segment_slots_count(slots); i++) {
        const struct segment *segment = segment_slots_at(slots, i)->segment;
        uint64_t start =
            segment->number == position_segment(position) ? position_offset(position) : BLOCK_BYTES;
        bytes += segment->end - MIN(segment->end, start);
    }
    return bytes;
}

void store_set_replication(struct store *store, struct replication replication)
{
    struct writer *writer = &store->writer;
    if (!replication.is_thin)
        store->thin = (struct range){0};
    else if (!store->is_thin)
        store->thin = (struct range){store_committed(store) + 1, writer->sync_wanted + 1};
    store->is_thin = replication.is_thin;
    store->is_replication_behind = replication.is_behind;
    writer->replicated = MAX(writer->replicated, replication.committed);
}

void store_keep_from(struct store *store, log_position position)
{
    store->upkeep.kept_from = position_segment(position);
}

static bool goes_on_from(const struct log_batch *batch, log_position end)
{
    return batch->after == end &&
           (batch->start == end ||
            batch->start == position_of(position_segment(end) + 1, BLOCK_BYTES)) &&
           batch->bytes.size < UINT32_MAX - position_offset(batch->start);
}

static bool apply_batch(struct store *store, const struct log_batch *batch, struct error *error)
{
    if (!goes_on_from(batch, store->writer.end) || !batch_is_well_formed(batch->bytes))
        return error_set(error, "the batch for position %" PRIu64 " doesn't continue the log",
                         batch->start);
    struct segment *segment = writer_follow(&store->writer, batch);
    struct record_cursor cursor = record_cursor_of(batch->bytes, position_offset(batch->start), 0);
    for (struct record record; record_next_unchecked(&cursor, &record);)
        if (!record_apply(&store->catalog, segment, &record, error))
            return false;
    return true;
}

bool store_follow(struct store *store, const struct log_batch *batch, struct error *error)
{
    assert(store->writer.follows && !store->is_halted);
    if (apply_batch(store, batch, error))
        return true;
    store_halt(store);
    return false;
}

log_position store_lead(struct store *store, uint64_t number, struct log_tap *tap)
{
    struct writer *writer = &store->writer;
    struct catalog *catalog = &store->catalog;
    assert(writer->follows && !store->is_halted);
    if (writer->closed_bytes > 0)
        catalog_doubt_deliveries(catalog);
    catalog_drop_unused_bodies(catalog);
    catalog->keeps_unused_bodies = false;
    catalog->notes_dropped_bodies = true;

    struct epoch epoch = {number, random_u64(), writer->end};
    writer_lead(writer, number, tap);
    epoch_put(writer_begin_record(writer, RECORD_EPOCH, sizeof epoch), &epoch);
    writer_end_record(writer);
    epochs_add(&catalog->epochs, epoch);
    writer_close_batch(writer);
    return writer_want_sync(writer);
}

void store_halt(struct store *store)
{
    store->is_halted = true;
    store->writer.tap = NULL;
}

bool store_is_halted(const struct store *store)
{
    return store->is_halted;
}

bool store_is_idle(const struct store *store)
{
    return !store->writer.is_busy && !upkeep_is_busy(&store->upkeep) &&
           store->fetcher.running_count == 0;
}
