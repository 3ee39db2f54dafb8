#include "store/recovery.h"

#include <errno.h>
#include <inttypes.h>

#include "base/random.h"
#include "store/checkpoint_load.h"
#include "store/replay.h"

/* Without its outline it is one stretch, whose index gets rebuilt. */
static void outline_merged(struct segment *segment, struct slice first_block)
{
    struct reader bytes = reader_of(first_block);
    read_bytes(&bytes, FILE_HEADER_BYTES);
    struct record_cursor cursor =
        record_cursor_of(read_rest(&bytes), FILE_HEADER_BYTES, segment->salt);
    struct record record;
    if (record_next(&cursor, &record) && record.type == RECORD_SEGMENT) {
        struct reader fields = reader_of(record.payload);
        read_varint(&fields); /* its number */
        segment_read_outline(&fields, segment);
    } else {
        segment_end_stretch(segment, (uint32_t)segment->size, 0);
    }
}

/* A crash may have kept the segments that it stands for from being deleted. */
static void note_replaced(const struct catalog *catalog, const struct segment *merged)
{
    const struct segment_slots *slots = &catalog->segments;
    for (size_t i = segment_slots_search(slots, merged->merged_from);
         i < segment_slots_count(slots); i++)
        segment_slots_at(slots, i)->segment->state = SEGMENT_REPLACED;
}

static bool adopt_segment(struct layout *layout, struct catalog *catalog, uint64_t number,
                          uint64_t size, struct slice bytes, struct error *error)
{
    if (number == NOTICE_NUMBER) {
        struct reader notice = reader_of(bytes);
        struct slice reason = read_until(&notice, SLICE("\n"));
        return error_set(error, "%.*s", SLICE_ARGS(reason));
    }
    struct file_header header;
    if (!file_header_read(bytes, FILE_SEGMENT, &header, error))
        return false;
    if (segment_slots_count(&catalog->segments) == 0)
        layout->id = header.store;
    if (memcmp(&header.store, &layout->id, sizeof layout->id) != 0)
        return error_set_code(error, STORE_INCOMPATIBLE,
                              "it belongs to another store than the segments before it");
    if (header.number != number)
        return error_set(error, "it holds segment %" PRIu64 "; was it renamed?", header.number);

    struct segment *segment = segment_new(number, header.salt);
    segment->size = segment->end = size;
    segment->is_sealed = true;
    segment->merged_from = header.merged_from;
    if (segment->merged_from) {
        outline_merged(segment, bytes);
        note_replaced(catalog, segment);
    }
    catalog_add_segment(catalog, segment);
    return true;
}

static bool find_segments(struct layout *layout, struct catalog *catalog, struct error *error)
{
    struct numbers numbers = {0};
    struct buffer bytes = {0};
    bool ok = directory_list(&layout->segments, &numbers, error);
    for (size_t i = 0; ok && i < numbers_count(&numbers); i++) {
        uint64_t number = *numbers_at(&numbers, i);
        struct file file;
        uint64_t size;
        ok = segment_file_open(layout, number, DISK_READ, &file, error) &&
             file_size(&file, &size, error) && file_read(&file, 0, BLOCK_BYTES, &bytes, error) &&
             (adopt_segment(layout, catalog, number, size, buffer_slice(&bytes), error) ||
              error_wrap(error, "%s", file.path));
        file_close(&file);
    }
    buffer_free(&bytes);
    numbers_free(&numbers);
    return ok;
}

/* With no sound checkpoint, replay starts from the first segment, and fails if that is gone. */
static bool load_newest_sound(struct layout *layout, struct catalog *catalog,
                              const struct logger *logger, struct numbers *candidates,
                              struct checkpoint *checkpoint, struct error *error)
{
    for (;;) {
        *checkpoint = (struct checkpoint){0};
        if (!find_segments(layout, catalog, error))
            return false;
        if (numbers_count(candidates) == 0)
            return true;
        checkpoint->number = numbers_pop_last(candidates);
        if (checkpoint_load(layout, checkpoint, catalog, error))
            return true;
        if (error->code != STORE_DAMAGED && error->code != EIO)
            return false;
        log_warn(logger, "%s; recovering without that checkpoint", error->message);
        catalog_free(catalog);
    }
}

/* Readers and retention expect every offset from the first to the last, and no other in a mark. */
static bool stream_is_whole(const struct store_lane *lane)
{
    const struct range *live = ranges_first(&lane->live.ranges);
    uint64_t end = live ? live->first : lane->next_number;
    for (size_t i = 0; i < timeline_count(&lane->timeline); i++) {
        if (timeline_at(&lane->timeline, i)->end <= end)
            return false;
        end = timeline_at(&lane->timeline, i)->end;
    }
    return end <= lane->next_number && (!live || live->end == lane->next_number);
}

static bool check_streams(const struct catalog *catalog, struct error *error)
{
    map_for_each(struct store_lane, lane, &catalog->lanes)
        if (lane_id_is_stream(lane->id) && !stream_is_whole(lane))
            return error_set_code(error, STORE_DAMAGED,
                                  "the stream with definition %" PRIu64 " lacks some offsets",
                                  lane_id_owner(lane->id));
    return true;
}

static void make_id(struct store_id *id)
{
    random_fill(id, sizeof *id);
    id->bytes[6] = (id->bytes[6] & 0x0F) | 0x40; /* a version 4 UUID */
    id->bytes[8] = (id->bytes[8] & 0x3F) | 0x80;
}

bool recover(struct layout *layout, struct catalog *catalog, const struct logger *logger,
             struct recovered *recovered, struct error *error)
{
    make_id(&layout->id);
    struct numbers candidates = {0};
    struct checkpoint checkpoint;
    bool ok = directory_list(&layout->checkpoints, &candidates, error);
    const uint64_t *highest = numbers_last(&candidates);
    recovered->highest_checkpoint = highest ? *highest : 0;
    ok = ok && load_newest_sound(layout, catalog, logger, &candidates, &checkpoint, error);
    numbers_free(&candidates);
    if (!ok)
        return false;
    if (recovered->highest_checkpoint > 0 && segment_slots_count(&catalog->segments) == 0)
        return segment_report_missing(layout, 1, error);

    recovered->checkpoint = checkpoint.number;
    recovered->checkpoint_position = checkpoint.position;
    recovered->checkpoint_size = checkpoint.size;
    recovered->end = checkpoint.position;
    catalog->keeps_unused_bodies = true;
    if (!replay_log(layout, catalog, logger, &recovered->end, error) ||
        !check_streams(catalog, error))
        return false;
    if (!checkpoint.ends_run || recovered->end != checkpoint.position)
        catalog_doubt_deliveries(catalog);
    return true;
}

static bool cut_segment(const struct layout *layout, log_position end, struct error *error)
{
    struct file file;
    uint64_t size;
    bool ok = segment_file_open(layout, position_segment(end), DISK_WRITE, &file, error) &&
              file_size(&file, &size, error) &&
              file_resize(&file, MIN(size, position_offset(end)), error) && file_sync(&file, error);
    file_close(&file);
    return ok;
}

bool recovery_cut(const struct layout *layout, log_position end, struct error *error)
{
    const struct directory *directory = &layout->segments;
    struct numbers numbers = {0};
    bool ok = directory_list(directory, &numbers, error);
    while (ok && numbers_count(&numbers) > 0 && *numbers_last(&numbers) > position_segment(end))
        ok = directory_remove(directory, numbers_pop_last(&numbers), error) &&
             directory_sync(directory, error);
    if (ok && numbers_count(&numbers) > 0 && *numbers_last(&numbers) == position_segment(end))
        ok = cut_segment(layout, end, error);
    numbers_free(&numbers);
    return ok;
}
