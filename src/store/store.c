/* Opening a store, and what can be asked of it. */
#include "store/store.h"

#include "base/sort.h"
#include "store/internal.h"
#include "store/member.h"

enum {
    CONGESTED_BYTES = 8 * MIB,
    /* A quota is kept by deleting whole segments, so it has to span a few. */
    SEGMENTS_PER_QUOTA = 4,
};

static void free_recovered(struct store *store)
{
    catalog_free(&store->catalog);
    store_locks_release(&store->locks);
    layout_free(&store->layout);
    free(store);
}

/* A failure only rules out a backup beside the running broker, and that backup says why. */
static void create_backup_lock(const struct directory *directory)
{
    struct file file;
    struct error ignored;
    file_open(&file, directory->disk, directory_path_named(directory, BACKUP_LOCK_NAME), DISK_WRITE,
              &ignored);
    file_close(&file);
}

static bool start(struct store *store, const struct store_options *options,
                  const struct recovered *recovered, struct error *error)
{
    struct writer *writer = &store->writer;
    writer_init(writer, &store->catalog, &store->layout, options->writing, recovered->end,
                options->is_replica);
    if (options->segment_max_messages > 0)
        writer->segment_max_messages = options->segment_max_messages;
    if (store->flush.mode == FLUSH_EVERY_N)
        writer->unsynced_promises_max = options->flush.every_n;
    fetcher_init(&store->fetcher, writer, options->reading);
    staging_init(&store->staging, writer, &store->upkeep.supply);
    store->upkeep.workshop = (struct workshop){
        .writer = writer,
        .catalog = &store->catalog,
        .layout = &store->layout,
        .executor = options->upkeep,
        .logger = options->logger,
    };
    create_backup_lock(&store->layout.segments);
    return upkeep_start(&store->upkeep, options, recovered, error) && writer_start(writer, error);
}

static uint64_t segment_size_of(const struct store_options *options)
{
    uint64_t share = options->quota_bytes / SEGMENTS_PER_QUOTA / BLOCK_BYTES * BLOCK_BYTES;
    return options->quota_bytes > 0 ? MIN(options->segment_size_bytes, MAX(share, MIB))
                                    : options->segment_size_bytes;
}

struct store_options store_options_of(const struct config *config)
{
    return (struct store_options){
        .data_dir = config->database.data_dir,
        .log_dir = config->durable.path,
        .meta_dir = config->meta.path,
        .segment_size_bytes = config->database.wal_segment_size_bytes,
        .brief_segment_bytes = config->database.brief_segment_bytes,
        .segment_max_messages = config->durable.segment_max_messages,
        .segment_count = config->database.wal_segment_count,
        .changes_per_checkpoint = config->database.auto_snapshot_after_ops,
        .spaces_checkpoints = config->database.spaces_snapshots,
        .flush = config->durable.flush,
        .compaction = config->durable.compaction,
        .disk_free_bytes = config->flow.marks.disk_free_bytes,
        .quota_bytes = config->quota.policy == DISK_QUOTA_NONE ? 0 : config->quota.limit_bytes,
    };
}

/* What a single broker added to a member's log, the other members would never get. */
static bool take_locks(struct store *store, const struct store_options *options,
                       struct error *error)
{
    struct member member;
    return store_locks_take(&store->locks, options->data_dir, &store->layout, error) &&
           member_read(options->disk, options->data_dir, &member, error) &&
           (member.serial == 0 ||
            error_set(error,
                      "%s belongs to a cluster, but cluster.etcd is not set; to leave the cluster "
                      "for good, delete " MEMBER_FILE_NAME " there",
                      options->data_dir));
}

static bool take_over_files(struct store *store, const struct store_options *options,
                            struct recovered *recovered, struct error *error)
{
    struct catalog *catalog = &store->catalog;
    if ((!options->is_locked && !take_locks(store, options, error)) ||
        !recover(&store->layout, catalog, options->logger, recovered, error))
        return false;
    if (options->is_replica)
        return recovered->end > 0 || segment_report_missing(&store->layout, 1, error);
    catalog_drop_unused_bodies(catalog);
    catalog->keeps_unused_bodies = false;
    epochs_clear(&catalog->epochs);
    return true;
}

struct store *store_open(const struct store_options *options, struct error *error)
{
    struct store *store = memory_zalloc(sizeof *store);
    store->flush = options->flush;
    store->is_replica = options->is_replica;
    if (options->is_replica)
        store->flush.mode = FLUSH_ALWAYS;
    layout_init(&store->layout, options->disk, options->data_dir, options->log_dir,
                options->meta_dir);
    store->layout.segment_size_bytes = segment_size_of(options);
    store->layout.brief_segment_bytes =
        MIN(options->brief_segment_bytes > 0 ? options->brief_segment_bytes : UINT64_MAX,
            store->layout.segment_size_bytes);
    list_init(&store->settling_lanes);

    struct recovered recovered;
    if (!take_over_files(store, options, &recovered, error)) {
        struct error cause = *error;
        error_format(error, cause.code, "%s%s", cause.message, store_advice_on(&cause));
        free_recovered(store);
        return NULL;
    }
    if (!start(store, options, &recovered, error)) {
        store_free(store);
        return NULL;
    }
    return store;
}

const char *store_advice_on(const struct error *error)
{
    return error->code == STORE_DAMAGED || error->code == STORE_INCOMPLETE ? "; " REPAIR_ADVICE
                                                                           : "";
}

void store_free(struct store *store)
{
    staging_free(&store->staging);
    fetcher_free(&store->fetcher);
    upkeep_free(&store->upkeep);
    writer_free(&store->writer);
    buffer_free(&store->places);
    free_recovered(store);
}

log_position store_committed(const struct store *store)
{
    return store->flush.mode == FLUSH_ALWAYS ? writer_committed(&store->writer)
                                             : store->writer.written;
}

log_position store_replicating(const struct store *store)
{
    return store->is_replica ? store->writer.sync_wanted : 0;
}

bool store_is_thin(const struct store *store)
{
    return store->is_thin;
}

bool store_is_thin_at(const struct store *store, log_position position)
{
    return position >= store->thin.first && position < store->thin.end;
}

void store_set_disk_mark(struct store *store, uint64_t free_bytes)
{
    store->upkeep.supply.next_mark_bytes = free_bytes;
    store->upkeep.supply.gauge_at_ms = 0;
}

bool store_is_congested(const struct store *store)
{
    return store->writer.unwritten_bytes >= CONGESTED_BYTES || store->is_replication_behind;
}

uint64_t store_room_serial(const struct store *store)
{
    return store->upkeep.supply.serial + store->staging.finished_count;
}

bool store_has_room(struct store *store, size_t size_bound)
{
    return supply_has_room(&store->upkeep.supply, size_bound);
}

bool store_has_room_for_move(struct store *store, size_t size_bound)
{
    return supply_has_room_for_move(&store->upkeep.supply, size_bound);
}

bool store_has_room_for_definitions(const struct store *store)
{
    return !store->upkeep.supply.is_full ||
           store->defined_while_full_bytes < layout_small_segment_bytes(&store->layout) / 4;
}

struct store_space store_space(const struct store *store)
{
    const struct upkeep *upkeep = &store->upkeep;
    return (struct store_space){
        .free_bytes = upkeep->supply.free_bytes,
        .used_bytes = upkeep_used_bytes(upkeep),
        .is_full = upkeep->supply.is_full,
        .is_short = upkeep->supply.is_short,
        .is_over_quota = upkeep->is_over_quota,
    };
}

uint64_t store_backlog_bytes(const struct store *store)
{
    return store->catalog.backlog_bytes;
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
    return (struct lane_contents){
        .numbers = &lane->live,
        .body_bytes = lane->body_bytes,
        .next_number = lane->next_number,
        .delivered_below = lane->delivered_below,
        .notes = &lane->notes,
        .may_expire = lane->may_expire,
    };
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

uint64_t store_lane_earliest_ms(const struct store_lane *lane)
{
    const struct mark *first = timeline_first(&lane->timeline);
    return first ? first->earliest_ms : 0;
}

uint64_t store_last_serial(const struct store *store)
{
    return store->catalog.last_serial;
}

struct store_fetch *store_fetch(struct store *store, const struct fetch_request *request)
{
    return fetcher_start(&store->fetcher, request);
}
