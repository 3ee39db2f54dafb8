#include "maintenance/rewrite.h"

#include <stdlib.h>

#include "base/random.h"
#include "maintenance/offsets.h"
#include "maintenance/salvage.h"
#include "store/merge_output.h"

/* What a lane's records don't tell. */
struct lane_marks {
    uint64_t id;
    uint64_t next_number;
    uint64_t delivered_below;
    struct notes notes;
};

DEFINE_DEQUE(lane_marks_list, struct lane_marks);

struct rewriting {
    struct survey *survey;
    struct catalog *catalog;
    const struct layout *target;
    uint64_t next_segment;
    struct merge_output output;
    struct segment *segment; /* the output's, which the catalog owns; NULL between two */
    struct buffer places;
    struct lane_marks_list marks;
};

/* Definitions and counters stay. The lanes fill again as their records are copied. */
static void empty_lanes(struct rewriting *rewriting)
{
    const struct survey *survey = rewriting->survey;
    struct catalog *catalog = rewriting->catalog;
    bool are_marks_exact =
        survey->state.base.ends_run && survey->state.base.position == survey->inventory.end;
    map_for_each(struct audited_lane, audited, &survey->audit.lanes) {
        struct store_lane *lane = catalog_find_lane(catalog, audited->id);
        if (!lane_id_is_body(lane->id)) {
            uint64_t delivered_below = are_marks_exact ? lane->delivered_below : lane->next_number;
            lane_marks_list_push(
                &rewriting->marks,
                (struct lane_marks){lane->id, lane->next_number, delivered_below, lane->notes});
            lane->notes = (struct notes){0};
        }
        audited->next_number = lane_id_is_stream(lane->id) ? offsets_first(audited) : 0;
        audited->lane = NULL;
    }
    for (size_t i = 0; i < lane_marks_list_count(&rewriting->marks); i++)
        catalog_drop_lane(catalog,
                          catalog_find_lane(catalog, lane_marks_list_at(&rewriting->marks, i)->id));
    catalog_drop_unused_bodies(catalog);
    catalog->keeps_unused_bodies = false;
    epochs_clear(&catalog->epochs); /* their positions no longer hold */
    while (segment_slots_count(&catalog->segments) > 0)
        catalog_remove_segment(catalog, segment_slots_last(&catalog->segments)->segment);
}

static void restore_marks(struct rewriting *rewriting)
{
    for (size_t i = 0; i < lane_marks_list_count(&rewriting->marks); i++) {
        const struct lane_marks *marks = lane_marks_list_at(&rewriting->marks, i);
        struct store_lane *lane = catalog_open_lane(rewriting->catalog, marks->id);
        lane->next_number = marks->next_number;
        lane->delivered_below = marks->delivered_below;
        for (size_t at = 0; at < notes_count(&marks->notes); at++)
            if (range_set_intersects(&lane->live,
                                     range_of_one(notes_at(&marks->notes, at)->number)))
                notes_set(&lane->notes, *notes_at(&marks->notes, at));
    }
}

static struct merge_output *output_of(struct rewriting *rewriting)
{
    if (!rewriting->segment) {
        uint64_t number = rewriting->next_segment++;
        merge_output_init(&rewriting->output, rewriting->target, number, number,
                          rewriting->target->segment_size_bytes, 0);
        rewriting->segment = rewriting->output.segment;
        catalog_add_segment(rewriting->catalog, rewriting->segment);
    }
    return &rewriting->output;
}

static void close_output(struct rewriting *rewriting)
{
    rewriting->output.segment = rewriting->segment = NULL;
    merge_output_free(&rewriting->output);
}

static bool finish_output(struct rewriting *rewriting, struct error *error)
{
    char *path = directory_path_of(&rewriting->target->segments, rewriting->segment->number);
    bool ok = merge_output_finish(&rewriting->output, error);
    if (ok)
        ok = file_rename(&rewriting->output.file, path, error);
    else
        free(path);
    close_output(rewriting);
    return ok;
}

/* Enters the record that the output has just taken into the catalog, and writes what is due. */
static bool enter_last(struct rewriting *rewriting, struct error *error)
{
    struct merge_output *output = &rewriting->output;
    const struct gathered_record *last = gathered_records_last(&output->records);
    const uint8_t *bytes = output->gathered.data + last->start;
    struct record record = {
        .type = record_type_of(bytes),
        .payload = slice_of(bytes + RECORD_HEADER_BYTES, last->size - RECORD_HEADER_BYTES),
    };
    struct tally counted = rewriting->segment->entered;
    if (!salvage_apply(rewriting->catalog, rewriting->segment, &record, false, error))
        return false;
    rewriting->segment->entered = counted;
    return merge_output_size(output) < rewriting->target->segment_size_bytes
               ? merge_output_write_some(output, error)
               : finish_output(rewriting, error);
}

/* Returns whether the place is kept, and gives it its new number. */
static bool claim(const struct rewriting *rewriting, struct place *place)
{
    struct audited_lane *audited = audit_find_lane(&rewriting->survey->audit, place->lane);
    if (!audited || range_set_is_empty(&audited->found) ||
        range_set_lowest(&audited->found) != place->number)
        return false;
    range_set_remove_below(&audited->found, place->number + 1);
    if (lane_id_is_stream(place->lane))
        place->number = audited->next_number++;
    return true;
}

static bool copy_record(struct rewriting *rewriting, const struct record *record,
                        struct error *error)
{
    struct chunk_record chunk;
    struct message_record message;
    if (record->type == RECORD_CHUNK && chunk_record_read(record->payload, &chunk) &&
        claim(rewriting, &chunk.place)) {
        merge_output_add_chunk(output_of(rewriting), &chunk);
        return enter_last(rewriting, error);
    }
    if (record->type != RECORD_MESSAGE || !message_record_read(record->payload, &message))
        return true;
    rewriting->places.size = 0;
    struct reader places = reader_of(message.places);
    for (struct place place; place_next(&places, &place);)
        if (claim(rewriting, &place))
            place_put(&rewriting->places, place);
    message.places = buffer_slice(&rewriting->places);
    if (message.places.size == 0)
        return true;
    merge_output_add_message(output_of(rewriting), &message);
    return enter_last(rewriting, error);
}

static bool copy_file(struct rewriting *rewriting, const struct log_file *file, struct error *error)
{
    struct scan scan;
    struct record record;
    bool ok = inventory_open_scan(&rewriting->survey->inventory, file, BLOCK_BYTES, &scan, error);
    for (enum scan_step step; ok && (step = scan_next(&scan, &record)) != SCAN_END;)
        ok = step == SCAN_GAP || copy_record(rewriting, &record, error);
    window_close(&scan.window);
    return ok;
}

static bool copy_records(struct rewriting *rewriting, struct error *error)
{
    const struct inventory *inventory = &rewriting->survey->inventory;
    progress_begin(inventory->progress, "rewriting", inventory_bytes_from(inventory, 0));
    for (size_t i = 0; i < log_files_count(&inventory->files); i++) {
        const struct log_file *file = log_files_at(&inventory->files, i);
        if (log_file_is_readable(file) && !copy_file(rewriting, file, error))
            return false;
    }
    map_for_each(struct audited_lane, audited, &rewriting->survey->audit.lanes)
        if (!range_set_is_empty(&audited->found))
            return error_set(error, "records that could be read a moment ago no longer can; "
                                    "copy the store to a sound disk, and repair it there");
    return !rewriting->segment || finish_output(rewriting, error);
}

/* A checkpoint's position has to be the end of a batch, which compacted segments don't have. */
static bool write_tail(struct rewriting *rewriting, log_position *end, struct error *error)
{
    struct segment *segment = segment_new(rewriting->next_segment, random_u64());
    catalog_add_segment(rewriting->catalog, segment);
    struct buffer marker = {0};
    batch_begin(&marker, 0);
    batch_end(&marker);
    batch_seal(&marker, BLOCK_BYTES, segment->salt, 0);
    *end = position_of(segment->number, BLOCK_BYTES + (uint32_t)marker.size);
    bool ok = segment_file_create(rewriting->target, segment->number, segment->salt,
                                  position_offset(*end), &segment->file, error) &&
              file_write(&segment->file, BLOCK_BYTES, buffer_slice(&marker), error) &&
              file_sync(&segment->file, error);
    file_close(&segment->file);
    buffer_free(&marker);
    return ok;
}

static bool write_checkpoints(struct rewriting *rewriting, uint64_t first, struct error *error)
{
    struct checkpoint checkpoint = {.ends_run = true};
    if (!write_tail(rewriting, &checkpoint.position, error))
        return false;
    restore_marks(rewriting);
    struct buffer bytes = {0};
    checkpoint_encode(&checkpoint, rewriting->catalog, &bytes);
    bool ok = checkpoint_write(rewriting->target, first, 0, &bytes, error) &&
              checkpoint_write(rewriting->target, first + 1, first, &bytes, error);
    buffer_free(&bytes);
    return ok;
}

bool rewrite_store(struct survey *survey, const struct layout *target, uint64_t first_segment,
                   uint64_t first_checkpoint, struct error *error)
{
    struct rewriting rewriting = {.survey = survey,
                                  .catalog = &survey->state.catalog,
                                  .target = target,
                                  .next_segment = first_segment};
    empty_lanes(&rewriting);
    bool ok =
        copy_records(&rewriting, error) && write_checkpoints(&rewriting, first_checkpoint, error);
    if (rewriting.segment)
        close_output(&rewriting);
    if (!ok)
        merge_output_discard_leftover(target);
    buffer_free(&rewriting.places);
    for (size_t i = 0; i < lane_marks_list_count(&rewriting.marks); i++)
        notes_free(&lane_marks_list_at(&rewriting.marks, i)->notes);
    lane_marks_list_free(&rewriting.marks);
    return ok;
}
