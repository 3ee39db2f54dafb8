#include "store/checkpoint.h"

#include "base/random.h"
#include "store/reserve.h"

static void put_counters(struct buffer *out, const struct checkpoint *checkpoint,
                         const struct catalog *catalog)
{
    size_t start = record_begin(out, RECORD_COUNTERS);
    put_varint(out, checkpoint->ends_run ? CHECKPOINT_ENDS_RUN : 0);
    put_varint(out, checkpoint->position);
    put_varint(out, catalog->last_id);
    put_varint(out, catalog->last_serial);
    record_end(out, start);
}

static void put_epochs(struct buffer *out, const struct epochs *epochs)
{
    for (size_t i = 0; i < epochs_count(epochs); i++) {
        size_t start = record_begin(out, RECORD_EPOCH);
        epoch_put(out, epochs_at(epochs, i));
        record_end(out, start);
    }
}

static void put_definition(struct buffer *out, const struct definition *definition)
{
    size_t start = record_begin(out, RECORD_DEFINE);
    define_record_put(out, &(struct define_record){definition->id, definition->kind,
                                                   buffer_slice(&definition->bytes)});
    record_end(out, start);
}

static void put_lane_notes(struct buffer *out, const struct store_lane *lane)
{
    size_t start = record_begin(out, RECORD_LANE_NOTES);
    put_varint(out, lane->id);
    put_varint(out, lane->may_expire ? LANE_MAY_EXPIRE : 0);
    for (size_t i = 0; i < notes_count(&lane->notes); i++)
        note_put(out, notes_at(&lane->notes, i));
    record_end(out, start);
}

static void put_lane(struct buffer *out, const struct store_lane *lane)
{
    assert(range_set_is_empty(&lane->settling));
    size_t start = record_begin(out, RECORD_LANE);
    put_varint(out, lane->id);
    put_varint(out, lane->next_number);
    put_varint(out, lane->delivered_below);
    put_varint(out, lane->body_bytes);
    range_set_put(out, &lane->live);
    put_varint(out, extents_count(&lane->extents));
    for (size_t i = 0; i < extents_count(&lane->extents); i++) {
        const struct extent *extent = extents_at(&lane->extents, i);
        put_varint(out, extent->segment->number);
        put_varint(out, extent->first);
        put_varint(out, extent->end - extent->first);
    }
    put_varint(out, body_uses_count(&lane->bodies));
    for (size_t i = 0; i < body_uses_count(&lane->bodies); i++) {
        put_varint(out, body_uses_at(&lane->bodies, i)->number);
        put_varint(out, body_uses_at(&lane->bodies, i)->body->id);
    }
    if (lane_id_is_stream(lane->id))
        timeline_put(out, &lane->timeline);
    record_end(out, start);
    if (lane->may_expire || notes_count(&lane->notes) > 0)
        put_lane_notes(out, lane);
}

void checkpoint_encode(const struct checkpoint *checkpoint, const struct catalog *catalog,
                       struct buffer *bytes)
{
    buffer_extend(bytes, FILE_HEADER_BYTES);
    put_counters(bytes, checkpoint, catalog);
    put_epochs(bytes, &catalog->epochs);
    for (size_t i = 0; i < segment_slots_count(&catalog->segments); i++) {
        const struct segment *segment = segment_slots_at(&catalog->segments, i)->segment;
        if (segment->durable_extents > 0 ||
            segment->number == position_segment(checkpoint->position))
            segment_put_outline(bytes, segment);
    }
    map_for_each(struct definition, definition, &catalog->definitions)
        put_definition(bytes, definition);
    map_for_each(struct store_lane, lane, &catalog->lanes)
        if (!lane_id_is_volatile(lane->id))
            put_lane(bytes, lane);
    record_end(bytes, record_begin(bytes, RECORD_END));
}

static bool remove_others(const struct directory *directory, uint64_t newest, uint64_t previous,
                          bool recycles, struct error *error)
{
    struct numbers numbers = {0};
    bool ok = directory_list(directory, &numbers, error);
    for (size_t i = 0; ok && i < numbers_count(&numbers); i++) {
        uint64_t number = *numbers_at(&numbers, i);
        if (number != newest && number != previous)
            ok = (recycles ? directory_recycle : directory_remove)(directory, number, error);
    }
    numbers_free(&numbers);
    return ok;
}

bool checkpoint_write(const struct layout *layout, uint64_t number, uint64_t previous,
                      struct buffer *bytes, struct error *error)
{
    const struct directory *directory = &layout->checkpoints;
    file_seal(bytes, FILE_CHECKPOINT, &(struct file_header){layout->id, number, random_u64(), 0});
    while (!file_create_whole(directory, directory_path_of(directory, number), buffer_slice(bytes),
                              error))
        if (!reserve_draw(directory, error, bytes->size + BLOCK_BYTES, 0))
            return false;
    /* On a full disk, what is given back may never be had again. */
    bool recycles =
        directory_free_bytes(directory) < bytes->size + layout_small_segment_bytes(layout);
    return remove_others(directory, number, previous, recycles, error);
}
