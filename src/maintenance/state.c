#include "maintenance/state.h"

#include <inttypes.h>

#include "maintenance/checkpoints.h"
#include "maintenance/log_end.h"
#include "maintenance/salvage.h"

struct replaying {
    struct state *state;
    struct inventory *inventory;
    struct range_set undefined_ids;
    bool has_missed_records;
    /* Without a checkpoint, a segment that is gone most likely held finished messages. */
    bool lacks_history;
};

static uint64_t first_replayed(const struct checkpoint *checkpoint)
{
    return MAX(position_segment(checkpoint->position), 1);
}

static void need_from(const struct inventory *inventory, uint64_t first, struct range_set *needed)
{
    const struct log_file *last = log_files_last(&inventory->files);
    range_set_add(needed, (struct range){first, MAX(last ? last->number : 0, first) + 1});
}

static void expect_segments(struct inventory *inventory, const struct read_checkpoint *read,
                            struct range_set *needed)
{
    const struct segment_slots *slots = &read->catalog.segments;
    for (size_t i = 0; i < segment_slots_count(slots); i++) {
        const struct segment *segment = segment_slots_at(slots, i)->segment;
        range_set_add(needed, range_of_one(segment->number));
        inventory_expect(inventory, position_of(segment->number, segment->indexed_end));
    }
    if (read->checkpoint.position > 0)
        need_from(inventory, first_replayed(&read->checkpoint), needed);
}

static void find_missing(struct inventory *inventory, const struct checkpoint *base,
                         struct range_set *needed)
{
    need_from(inventory, first_replayed(base), needed);
    for (size_t i = 0; i < log_files_count(&inventory->files); i++) {
        const struct log_file *file = log_files_at(&inventory->files, i);
        range_set_remove(
            needed,
            (struct range){file->merged_from ? file->merged_from : file->number, file->number + 1});
        if (file->merged_from && file->number >= first_replayed(base))
            findings_add(&inventory->findings, file->number, (struct range){0, FILE_HEADER_BYTES},
                         "it is compacted, and no checkpoint accounts for it", false);
    }
    for (size_t i = 0; i < ranges_count(&needed->ranges); i++)
        findings_add_missing(&inventory->findings, *ranges_at(&needed->ranges, i));
}

static bool replay_record(struct replaying *replaying, const struct scan *scan,
                          struct segment *segment, const struct record *record, struct error *error)
{
    struct batch_header batch;
    if (batch_header_read(record, &batch) && batch.flags != 0)
        return error_set_code(error, STORE_INCOMPATIBLE,
                              "this release doesn't know that kind of batch; run a newer StoatMQ");
    struct reader fields = reader_of(record->payload);
    uint64_t id = read_varint(&fields);
    if (record->type == RECORD_UNDEFINE && id < STORED_ID_LIMIT)
        range_set_add(&replaying->undefined_ids, range_of_one(id));
    if (salvage_apply(&replaying->state->catalog, segment, record,
                      replaying->has_missed_records && !replaying->lacks_history, error))
        return true;
    if (error->code == STORE_DAMAGED && !replaying->has_missed_records)
        findings_add(&replaying->inventory->findings, segment->number,
                     (struct range){record->offset, scan->offset},
                     "a record doesn't fit those before it", false);
    return error->code == STORE_DAMAGED;
}

static bool replay_file(struct replaying *replaying, const struct log_file *file, uint64_t offset,
                        struct error *error)
{
    struct segment *segment = salvage_open_segment(&replaying->state->catalog, file->number);
    struct scan scan;
    struct record record;
    bool ok = inventory_open_scan(replaying->inventory, file, offset, &scan, error);
    for (enum scan_step step; ok && (step = scan_next(&scan, &record)) != SCAN_END;) {
        if (step == SCAN_GAP)
            replaying->has_missed_records |= !scan_gap_is_harmless(&record);
        else if (!replay_record(replaying, &scan, segment, &record, error))
            ok = error_wrap(error, "%s at offset %" PRIu32, scan.window.file.path, record.offset);
    }
    window_close(&scan.window);
    return ok;
}

static bool replay(struct replaying *replaying, struct error *error)
{
    struct inventory *inventory = replaying->inventory;
    const struct checkpoint *base = &replaying->state->base;
    uint64_t expected = first_replayed(base);
    progress_begin(inventory->progress, "replaying",
                   inventory_bytes_from(inventory, base->position));
    for (size_t i = log_files_search(&inventory->files, expected);
         i < log_files_count(&inventory->files); i++) {
        const struct log_file *file = log_files_at(&inventory->files, i);
        if (!log_file_is_readable(file))
            continue;
        if (file->number != expected || file->merged_from) {
            replaying->has_missed_records = true;
            replaying->lacks_history = base->position == 0;
        }
        bool is_base = file->number == position_segment(base->position) && !file->merged_from;
        if (!replay_file(replaying, file, is_base ? position_offset(base->position) : BLOCK_BYTES,
                         error))
            return false;
        expected = file->number + 1;
    }
    return true;
}

/* Returns how many of the checkpoints are newer than the base. */
static size_t adopt_base(struct state *state, struct read_checkpoints *all)
{
    for (size_t i = 0; i < read_checkpoints_count(all); i++) {
        struct read_checkpoint *read = read_checkpoints_at(all, i);
        if (read->is_whole) {
            state->base = read->checkpoint;
            state->catalog = read->catalog;
            read->catalog = (struct catalog){0};
            return i;
        }
    }
    return read_checkpoints_count(all);
}

static bool rebuild_from(struct state *state, struct inventory *inventory,
                         struct read_checkpoints *all, struct error *error)
{
    struct range_set needed = {0};
    log_position synced = 0;
    for (size_t i = 0; i < MIN(read_checkpoints_count(all), (size_t)KEPT_CHECKPOINTS); i++) {
        const struct read_checkpoint *read = read_checkpoints_at(all, i);
        expect_segments(inventory, read, &needed);
        synced = MAX(synced, read->checkpoint.position);
        state->highest_checkpoint = MAX(state->highest_checkpoint, read->checkpoint.number);
    }
    size_t newer_count = adopt_base(state, all);
    find_missing(inventory, &state->base, &needed);
    range_set_free(&needed);

    state->catalog.keeps_unused_bodies = true;
    struct replaying replaying = {.state = state, .inventory = inventory};
    bool ok = log_end_find(inventory, synced, error) && replay(&replaying, error);
    for (size_t i = 0; ok && i < newer_count; i++)
        salvage_overlay(&state->catalog, &read_checkpoints_at(all, i)->catalog,
                        &replaying.undefined_ids);
    range_set_free(&replaying.undefined_ids);
    catalog_drop_unused_bodies(&state->catalog);
    state->catalog.keeps_unused_bodies = false;
    return ok;
}

bool state_rebuild(struct state *state, struct inventory *inventory, struct error *error)
{
    struct read_checkpoints all = {0};
    bool ok = checkpoints_read(inventory, &all, &state->checkpoint_findings, error) &&
              rebuild_from(state, inventory, &all, error);
    checkpoints_free(&all);
    return ok;
}

void state_free(struct state *state)
{
    catalog_free(&state->catalog);
    findings_free(&state->checkpoint_findings);
}
