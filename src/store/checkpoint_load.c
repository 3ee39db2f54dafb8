#include "store/checkpoint_load.h"

struct loading {
    const struct layout *layout;
    /* Fails `fields` if they make no sense. Returns false if it doesn't know the type. */
    bool (*take)(struct loading *loading, uint8_t type, struct reader *fields);
    uint64_t size;
    uint64_t missing_segment;

    struct checkpoint *checkpoint;
    struct catalog *catalog;
    struct segment *(*open_segment)(struct catalog *catalog, uint64_t number); /* may be NULL */
    extent_visitor *visit;
    void *context;
};

/* Recovery may delete the segments that follow the checkpoint's position. */
static bool needs_later_segment(const struct loading *loading)
{
    const struct segment_slots *slots = &loading->catalog->segments;
    uint64_t last = position_segment(loading->checkpoint->position);
    for (size_t i = segment_slots_search(slots, last + 1); i < segment_slots_count(slots); i++) {
        const struct segment *segment = segment_slots_at(slots, i)->segment;
        bool stands_for_earlier = segment->merged_from > 0 && segment->merged_from <= last;
        if (segment->durable_extents > 0 && !stands_for_earlier)
            return true;
    }
    return false;
}

static bool take_records(struct loading *loading, struct record_cursor cursor, const char *path,
                         struct error *error)
{
    for (struct record record; record_next(&cursor, &record);) {
        struct reader fields = reader_of(record.payload);
        if (record.type == RECORD_END)
            return !loading->catalog || !needs_later_segment(loading) ||
                   report_damage(error, path, record.offset);
        if (!loading->take(loading, record.type, &fields) && !record_skip_unknown(&record, error))
            return error_wrap(error, "%s", path);
        if (loading->missing_segment)
            return segment_report_missing(loading->layout, loading->missing_segment, error);
        if (fields.failed)
            return report_damage(error, path, record.offset);
    }
    return report_damage(error, path, cursor.offset);
}

static bool take_bytes(struct loading *loading, struct slice bytes, const char *path,
                       struct error *error)
{
    struct reader reader = reader_of(bytes);
    loading->size = bytes.size;
    struct file_header header;
    if (!file_header_read(read_bytes(&reader, FILE_HEADER_BYTES), FILE_CHECKPOINT, &header, error))
        return error_wrap(error, "%s", path);
    if (loading->catalog && segment_slots_count(&loading->catalog->segments) == 0)
        return error_set(error, "%s has no log: %s is empty", path, loading->layout->segments.path);
    if (memcmp(&header.store, &loading->layout->id, sizeof header.store) != 0)
        return error_set_code(error, STORE_INCOMPATIBLE, "%s belongs to another store", path);
    return take_records(
        loading, record_cursor_of(read_rest(&reader), FILE_HEADER_BYTES, header.salt), path, error);
}

static bool take_file(struct loading *loading, uint64_t number, struct error *error)
{
    const struct directory *directory = &loading->layout->checkpoints;
    struct file file;
    struct buffer bytes = {0};
    uint64_t size;
    bool ok =
        file_open(&file, directory->disk, directory_path_of(directory, number), DISK_READ, error) &&
        file_size(&file, &size, error) && file_read(&file, 0, size, &bytes, error) &&
        take_bytes(loading, buffer_slice(&bytes), file.path, error);
    buffer_free(&bytes);
    file_close(&file);
    return ok;
}

static struct range read_extent(struct reader *fields)
{
    uint64_t first = read_varint(fields);
    return (struct range){first, first + read_varint(fields)};
}

static void load_counters(struct loading *loading, struct reader *fields)
{
    loading->checkpoint->ends_run = read_varint(fields) & CHECKPOINT_ENDS_RUN;
    log_position position = read_varint(fields);
    uint64_t last_id = read_varint(fields);
    uint64_t last_serial = read_varint(fields);
    assert(loading->catalog);
    uint32_t offset = position_offset(position);
    bool is_batch_end = position_segment(position) > 0 && offset > 0 && offset % BLOCK_BYTES == 0;
    if ((position > 0 && !is_batch_end) || last_id >= STORED_ID_LIMIT ||
        last_serial >= STORED_NUMBER_LIMIT) {
        reader_fail(fields);
        return;
    }
    loading->checkpoint->position = position;
    loading->catalog->last_id = MAX(loading->catalog->last_id, last_id);
    loading->catalog->last_serial = last_serial;
}

static struct segment *read_segment(struct loading *loading, struct reader *fields)
{
    uint64_t number = read_varint(fields);
    struct segment *segment = loading->open_segment
                                  ? loading->open_segment(loading->catalog, number)
                                  : catalog_find_holder(loading->catalog, number);
    if (!segment) {
        loading->missing_segment = number;
        reader_fail(fields);
    }
    return segment;
}

/* A compacted segment may be younger than the checkpoint, and has its own outline. */
static void load_segment(struct loading *loading, struct reader *fields)
{
    struct segment *segment = read_segment(loading, fields);
    if (segment && !segment->merged_from)
        segment_read_outline(fields, segment);
}

static void load_definition(struct loading *loading, struct reader *fields)
{
    struct define_record definition;
    if (define_record_read(read_rest(fields), &definition))
        catalog_define(loading->catalog, &definition);
    else
        reader_fail(fields);
}

/* They must ascend, and hold all that is live. */
static void load_extents(struct loading *loading, struct reader *fields, struct store_lane *lane)
{
    uint64_t end = 0;
    uint64_t live_count = 0;
    for (uint64_t left = read_varint(fields); left > 0 && !fields->failed; left--) {
        struct segment *segment = read_segment(loading, fields);
        struct range numbers = read_extent(fields);
        if (!segment || numbers.first < end || numbers.first >= numbers.end ||
            numbers.end > lane->next_number) {
            reader_fail(fields);
            return;
        }
        store_lane_add_extent(lane, (struct extent){numbers.first, numbers.end, segment});
        live_count += range_set_size_within(&lane->live, numbers);
        end = numbers.end;
    }
    if (live_count != range_set_size(&lane->live) ||
        (lane_id_is_body(lane->id) && end != lane->next_number))
        reader_fail(fields);
}

static void load_body_uses(struct catalog *catalog, struct reader *fields, struct store_lane *lane)
{
    for (uint64_t left = read_varint(fields); left > 0 && !fields->failed; left--) {
        uint64_t number = read_varint(fields);
        uint64_t body = read_varint(fields);
        const struct body_use *last = body_uses_last(&lane->bodies);
        if (lane_id_is_body(body) && lane_id_owner(body) < STORED_ID_LIMIT &&
            !lane_id_is_body(lane->id) && number < lane->next_number &&
            (!last || last->number < number))
            store_lane_use_body(lane, number, catalog_open_lane(catalog, body));
        else
            reader_fail(fields);
    }
}

static void load_lane(struct loading *loading, struct reader *fields)
{
    uint64_t id = read_varint(fields);
    uint64_t next_number = read_varint(fields);
    bool is_sound = !lane_id_is_volatile(id) && lane_id_owner(id) < STORED_ID_LIMIT &&
                    next_number <= STORED_NUMBER_LIMIT;
    struct store_lane *lane = is_sound ? catalog_open_lane(loading->catalog, id) : NULL;
    if (!lane || lane->next_number > 0) {
        reader_fail(fields);
        return;
    }
    lane->next_number = next_number;
    lane->delivered_below = read_varint(fields);
    catalog_add_body_bytes(loading->catalog, lane, read_varint(fields));
    range_set_read(fields, &lane->live);
    load_extents(loading, fields, lane);
    load_body_uses(loading->catalog, fields, lane);
    if (lane_id_is_stream(lane->id))
        timeline_read(fields, &lane->timeline);
}

static void load_lane_notes(struct loading *loading, struct reader *fields)
{
    struct store_lane *lane = catalog_find_lane(loading->catalog, read_varint(fields));
    if (!lane) {
        reader_fail(fields);
        return;
    }
    lane->may_expire = read_varint(fields) & LANE_MAY_EXPIRE;
    while (fields->left > 0)
        notes_set(&lane->notes, note_read(fields));
}

static bool load_record(struct loading *loading, uint8_t type, struct reader *fields)
{
    if (type == RECORD_COUNTERS)
        load_counters(loading, fields);
    else if (type == RECORD_EPOCH)
        epochs_read_next(&loading->catalog->epochs, fields);
    else if (type == RECORD_SEGMENT)
        load_segment(loading, fields);
    else if (type == RECORD_DEFINE)
        load_definition(loading, fields);
    else if (type == RECORD_LANE)
        load_lane(loading, fields);
    else if (type == RECORD_LANE_NOTES)
        load_lane_notes(loading, fields);
    else
        return false;
    return true;
}

bool checkpoint_load(const struct layout *layout, struct checkpoint *checkpoint,
                     struct catalog *catalog, struct error *error)
{
    struct loading loading = {layout, load_record, .checkpoint = checkpoint, .catalog = catalog};
    bool ok = take_file(&loading, checkpoint->number, error);
    checkpoint->size = loading.size;
    return ok;
}

bool checkpoint_load_record(struct checkpoint *checkpoint, struct catalog *catalog,
                            const struct record *record,
                            struct segment *(*open_segment)(struct catalog *, uint64_t number),
                            struct error *error)
{
    struct loading loading = {
        .checkpoint = checkpoint, .catalog = catalog, .open_segment = open_segment};
    struct reader fields = reader_of(record->payload);
    if (!load_record(&loading, record->type, &fields))
        return record_skip_unknown(record, error);
    return !fields.failed || error_set_code(error, STORE_DAMAGED, "a record makes no sense");
}

static bool visit_record(struct loading *loading, uint8_t type, struct reader *fields)
{
    if (type != RECORD_LANE)
        return true;
    uint64_t lane = read_varint(fields);
    read_varint(fields); /* its next number, how far it was delivered, and its bytes */
    read_varint(fields);
    read_varint(fields);
    struct range_set live = {0};
    range_set_read(fields, &live);
    for (uint64_t left = read_varint(fields); left > 0 && !fields->failed; left--) {
        uint64_t segment = read_varint(fields);
        loading->visit(loading->context, lane, &live, segment, read_extent(fields));
    }
    range_set_free(&live);
    return true;
}

bool checkpoint_visit_extents(const struct layout *layout, uint64_t number, extent_visitor *visit,
                              void *context, struct error *error)
{
    struct loading loading = {layout, visit_record, .visit = visit, .context = context};
    return take_file(&loading, number, error);
}
