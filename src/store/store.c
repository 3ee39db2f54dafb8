#include "store/store.h"

#include <errno.h>

#include "base/sort.h"
#include "store/internal.h"

enum {
    /* Settlements and volatile messages wait this long for a batch that is needed anyway. */
    LAZY_WAIT_MS = 50,
    LAZY_MAX_BYTES = 256 * KIB,
    MARKER_AFTER_IDLE_MS = 250,
    CONGESTED_BYTES = 16 * MIB,
};

static bool lock_directory(struct store *store, const char *path, struct error *error)
{
    store->lock = store->disk->lock(store->disk, path);
    if (store->lock == -EWOULDBLOCK)
        return error_set(error, "%s is locked: another StoatMQ is using it", path);
    return store->lock >= 0 || error_set_errno(error, -store->lock, "can't lock %s", path);
}

static void free_recovered(struct store *store)
{
    catalog_free(&store->catalog);
    if (store->lock >= 0)
        store->disk->close(store->disk, store->lock);
    free(store->layout.segments.path);
    free(store->layout.checkpoints.path);
    free(store);
}

static bool start(struct store *store, const struct store_options *options,
                  const struct recovered *recovered, struct error *error)
{
    writer_init(&store->writer, &store->catalog, &store->layout, options->writing, recovered->end);
    fetcher_init(&store->fetcher, &store->writer, options->reading);
    store->upkeep = (struct upkeep){
        .writer = &store->writer,
        .layout = &store->layout,
        .executor = options->upkeep,
        .logger = options->logger,
        .segment_count_limit = options->segment_count,
        .changes_per_checkpoint = options->changes_per_checkpoint,
    };
    upkeep_start(&store->upkeep, recovered);
    return writer_start(&store->writer, error);
}

struct store *store_open(const struct store_options *options, struct error *error)
{
    struct disk *disk = options->disk;
    struct store *store = memory_zalloc(sizeof *store);
    store->disk = disk;
    store->lock = -1;
    store->layout = (struct layout){
        .segments = {disk, memory_format("%s/wal", options->data_dir), ".log"},
        .checkpoints = {disk, memory_format("%s/meta", options->data_dir), ".checkpoint"},
        .segment_size_bytes = options->segment_size_bytes,
    };
    list_init(&store->settling_lanes);

    struct recovered recovered;
    if (!directory_create(disk, options->data_dir, error) ||
        !lock_directory(store, options->data_dir, error) ||
        !directory_create(disk, store->layout.segments.path, error) ||
        !directory_create(disk, store->layout.checkpoints.path, error) ||
        !recover(&store->layout, &store->catalog, options->logger, &recovered, error)) {
        free_recovered(store);
        return NULL;
    }
    if (!start(store, options, &recovered, error)) {
        store_free(store);
        return NULL;
    }
    return store;
}

void store_free(struct store *store)
{
    fetcher_free(&store->fetcher);
    upkeep_free(&store->upkeep);
    writer_free(&store->writer);
    buffer_free(&store->places);
    free_recovered(store);
}

/* Returns when the changes that need no sync are due to be written. */
static uint64_t lazy_deadline_ms(struct store *store, uint64_t now_ms)
{
    const struct batch *open = store->writer.open;
    if (!open && list_is_empty(&store->settling_lanes)) {
        store->lazy_since_ms = 0;
        return UINT64_MAX;
    }
    if (store->lazy_since_ms == 0)
        store->lazy_since_ms = now_ms;
    bool is_urgent =
        open && (store->writer.sync_wanted > store->writer.end ||
                 open->bytes.size >= LAZY_MAX_BYTES || !list_is_empty(&store->fetcher.parked));
    return is_urgent ? 0 : store->lazy_since_ms + LAZY_WAIT_MS;
}

/* With the disk thread idle: closes what is due, and returns when the next thing will be. */
static uint64_t close_due_batches(struct store *store, uint64_t now_ms)
{
    struct writer *writer = &store->writer;
    uint64_t deadline_ms = lazy_deadline_ms(store, now_ms);
    if (now_ms >= deadline_ms) {
        store_log_settlements(store);
        writer_close_batch(writer);
        store->lazy_since_ms = 0;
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

static void take_due_checkpoint(struct store *store)
{
    struct upkeep *upkeep = &store->upkeep;
    bool is_due = store->is_stopping ? !upkeep_is_checkpointing(upkeep) && !upkeep->has_ended_run
                                     : upkeep_wants_checkpoint(upkeep);
    if (is_due) {
        store_log_settlements(store);
        upkeep_take_checkpoint(upkeep, store->is_stopping);
        store->last_write_ms = upkeep->now_ms;
    }
}

uint64_t store_flush(struct store *store, uint64_t now_ms)
{
    if (store_failure(store))
        return UINT64_MAX;
    store->upkeep.now_ms = now_ms;
    fetcher_resume(&store->fetcher);
    take_due_checkpoint(store);
    uint64_t deadline_ms = store->writer.is_busy ? UINT64_MAX : close_due_batches(store, now_ms);
    writer_submit(&store->writer);
    uint64_t upkeep_deadline_ms = upkeep_run(&store->upkeep);
    return MIN(deadline_ms, upkeep_deadline_ms);
}

log_position store_committed(const struct store *store)
{
    return store->writer.synced;
}

bool store_is_congested(const struct store *store)
{
    return store->writer.unwritten_bytes >= CONGESTED_BYTES;
}

const struct error *store_failure(const struct store *store)
{
    const struct chore *making = &store->upkeep.making;
    bool is_stuck = !store->writer.segment->exists && !making->is_busy && making->is_failing;
    if (store->is_stopping && is_stuck)
        return &making->error;
    return writer_has_failed(&store->writer) ? &store->writer.job.error : NULL;
}

void store_stop(struct store *store)
{
    store_log_settlements(store);
    if (!store->writer.is_vouched_for)
        writer_add_marker(&store->writer);
    store->is_stopping = true;
}

bool store_has_stopped(const struct store *store)
{
    return (store->upkeep.has_ended_run || store_failure(store)) && !store->writer.is_busy &&
           !upkeep_is_busy(&store->upkeep) && store->fetcher.running_count == 0;
}

void store_list_definitions(const struct store *store, struct stored_definitions *definitions)
{
    map_for_each(struct definition, each, &store->catalog.definitions)
        stored_definitions_push(definitions, (struct stored_definition){
                                                 each->id, each->kind, buffer_slice(&each->bytes)});
    sort_by_number(stored_definitions_first(definitions), stored_definitions_count(definitions),
                   sizeof(struct stored_definition));
}

struct lane_contents store_lane_contents(const struct store_lane *lane)
{
    return (struct lane_contents){&lane->live, lane->body_bytes, lane->next_number,
                                  lane->delivered_below};
}

uint64_t store_lane_first_since(const struct store_lane *lane, uint64_t since_ms)
{
    size_t index = timeline_search(&lane->timeline, since_ms);
    return index > 0 ? timeline_at(&lane->timeline, index - 1)->end : 0;
}

uint64_t store_lane_oldest_ms(const struct store_lane *lane)
{
    const struct mark *first = timeline_first(&lane->timeline);
    return first ? first->latest_ms : UINT64_MAX;
}

uint64_t store_last_serial(const struct store *store)
{
    return store->catalog.last_serial;
}

struct store_fetch *store_fetch(struct store *store, const struct fetch_request *request)
{
    return fetcher_start(&store->fetcher, request);
}
