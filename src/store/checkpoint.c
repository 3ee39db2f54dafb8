#include "store/checkpoint.h"

#include "base/random.h"

enum {
    CHECKPOINT_ENDS_RUN = 1
};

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

static void put_segment(struct buffer *out, const struct segment *segment)
{
    size_t start = record_begin(out, RECORD_SEGMENT);
    put_varint(out, segment->number);
    put_varint(out, stretches_count(&segment->stretches));
    for (size_t i = 0; i < stretches_count(&segment->stretches); i++) {
        put_varint(out, stretches_at(&segment->stretches, i)->end);
        put_varint(out, stretches_at(&segment->stretches, i)->index_size);
    }
    record_end(out, start);
}

static void put_definition(struct buffer *out, const struct definition *definition)
{
    size_t start = record_begin(out, RECORD_DEFINE);
    define_record_put(out, &(struct define_record){definition->id, definition->kind,
                                                   buffer_slice(&definition->bytes)});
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
}

void checkpoint_encode(const struct checkpoint *checkpoint, const struct catalog *catalog,
                       struct buffer *bytes)
{
    buffer_extend(bytes, FILE_HEADER_BYTES);
    put_counters(bytes, checkpoint, catalog);
    for (size_t i = 0; i < segment_slots_count(&catalog->segments); i++) {
        const struct segment *segment = segment_slots_at(&catalog->segments, i)->segment;
        if (segment->durable_extents > 0 ||
            segment->number == position_segment(checkpoint->position))
            put_segment(bytes, segment);
    }
    map_for_each(struct definition, definition, &catalog->definitions)
        put_definition(bytes, definition);
    map_for_each(struct store_lane, lane, &catalog->lanes)
        if (!lane_id_is_volatile(lane->id))
            put_lane(bytes, lane);
    record_end(bytes, record_begin(bytes, RECORD_END));
}

static bool remove_others(const struct directory *directory, uint64_t newest, uint64_t previous,
                          struct error *error)
{
    struct numbers numbers = {0};
    bool ok = directory_list(directory, &numbers, error);
    for (size_t i = 0; ok && i < numbers_count(&numbers); i++) {
        uint64_t number = *numbers_at(&numbers, i);
        if (number != newest && number != previous)
            ok = directory_remove(directory, number, error);
    }
    numbers_free(&numbers);
    return ok;
}

bool checkpoint_write(const struct layout *layout, uint64_t number, uint64_t previous,
                      struct buffer *bytes, struct error *error)
{
    struct file_header header = {layout->id, number, random_u64()};
    struct buffer encoded = {0};
    file_header_put(&encoded, FILE_CHECKPOINT, &header);
    memcpy(bytes->data, encoded.data, FILE_HEADER_BYTES);
    buffer_free(&encoded);
    records_seal(bytes->data + FILE_HEADER_BYTES, bytes->size - FILE_HEADER_BYTES,
                 FILE_HEADER_BYTES, header.salt);

    const struct directory *directory = &layout->checkpoints;
    return file_create_whole(directory, directory_path_of(directory, number), buffer_slice(bytes),
                             error) &&
           remove_others(directory, number, previous, error);
}

struct loading {
    const struct layout *layout;
    struct checkpoint *checkpoint;
    struct catalog *catalog;
    uint64_t missing_segment;
};

static void load_counters(struct loading *loading, struct reader *fields)
{
    loading->checkpoint->ends_run = read_varint(fields) & CHECKPOINT_ENDS_RUN;
    loading->checkpoint->position = read_varint(fields);
    loading->catalog->last_id = read_varint(fields);
    loading->catalog->last_serial = read_varint(fields);
}

static struct segment *read_segment(struct loading *loading, struct reader *fields)
{
    uint64_t number = read_varint(fields);
    struct segment *segment = catalog_find_segment(loading->catalog, number);
    if (!segment) {
        loading->missing_segment = number;
        reader_fail(fields);
    }
    return segment;
}

static void load_segment(struct loading *loading, struct reader *fields)
{
    struct segment *segment = read_segment(loading, fields);
    for (uint64_t left = read_varint(fields); left > 0 && !fields->failed; left--) {
        uint32_t end = (uint32_t)read_varint(fields);
        segment_end_stretch(segment, end, (uint32_t)read_varint(fields));
    }
}

static void load_definition(struct loading *loading, struct reader *fields)
{
    struct define_record definition;
    if (define_record_read(read_rest(fields), &definition))
        catalog_define(loading->catalog, &definition);
    else
        reader_fail(fields);
}

static void load_lane(struct loading *loading, struct reader *fields)
{
    struct store_lane *lane = catalog_open_lane(loading->catalog, read_varint(fields));
    if (!lane) {
        reader_fail(fields);
        return;
    }
    lane->next_number = read_varint(fields);
    lane->delivered_below = read_varint(fields);
    lane->body_bytes = read_varint(fields);
    range_set_read(fields, &lane->live);
    for (uint64_t left = read_varint(fields); left > 0 && !fields->failed; left--) {
        struct extent extent = {.segment = read_segment(loading, fields)};
        extent.first = read_varint(fields);
        extent.end = extent.first + read_varint(fields);
        if (extent.segment)
            store_lane_add_extent(lane, extent);
    }
    for (uint64_t left = read_varint(fields); left > 0 && !fields->failed; left--) {
        uint64_t number = read_varint(fields);
        uint64_t body = read_varint(fields);
        if (lane_id_is_body(body))
            store_lane_use_body(lane, number, catalog_open_lane(loading->catalog, body));
        else
            reader_fail(fields);
    }
    if (lane_id_is_stream(lane->id))
        timeline_read(fields, &lane->timeline);
}

static bool load_records(struct loading *loading, struct record_cursor cursor, const char *path,
                         struct error *error)
{
    for (struct record record; record_next(&cursor, &record);) {
        struct reader fields = reader_of(record.payload);
        if (record.type == RECORD_END)
            return true;
        if (record.type == RECORD_COUNTERS)
            load_counters(loading, &fields);
        else if (record.type == RECORD_SEGMENT)
            load_segment(loading, &fields);
        else if (record.type == RECORD_DEFINE)
            load_definition(loading, &fields);
        else if (record.type == RECORD_LANE)
            load_lane(loading, &fields);
        else if (!record_skip_unknown(&record, error))
            return error_wrap(error, "%s", path);

        if (loading->missing_segment)
            return segment_report_missing(loading->layout, loading->missing_segment, error);
        if (fields.failed)
            return report_damage(error, path, record.offset);
    }
    return report_damage(error, path, cursor.offset);
}

static bool load_bytes(struct loading *loading, struct slice bytes, const char *path,
                       struct error *error)
{
    struct reader reader = reader_of(bytes);
    struct file_header header;
    if (!file_header_read(read_bytes(&reader, FILE_HEADER_BYTES), FILE_CHECKPOINT, &header, error))
        return error_wrap(error, "%s", path);
    if (segment_slots_count(&loading->catalog->segments) == 0)
        return error_set(error, "%s has no log: %s is empty", path, loading->layout->segments.path);
    if (memcmp(&header.store, &loading->layout->id, sizeof header.store) != 0)
        return error_set_code(error, STORE_INCOMPATIBLE, "%s belongs to another store", path);
    return load_records(
        loading, record_cursor_of(read_rest(&reader), FILE_HEADER_BYTES, header.salt), path, error);
}

bool checkpoint_load(const struct layout *layout, struct checkpoint *checkpoint,
                     struct catalog *catalog, struct error *error)
{
    const struct directory *directory = &layout->checkpoints;
    struct loading loading = {.layout = layout, .checkpoint = checkpoint, .catalog = catalog};
    struct file file;
    struct buffer bytes = {0};
    uint64_t size;
    bool ok = file_open(&file, directory->disk, directory_path_of(directory, checkpoint->number),
                        DISK_READ, error) &&
              file_size(&file, &size, error) && file_read(&file, 0, size, &bytes, error) &&
              load_bytes(&loading, buffer_slice(&bytes), file.path, error);
    buffer_free(&bytes);
    file_close(&file);
    return ok;
}
