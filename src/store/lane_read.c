#include "store/lane_read.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/stretch_index.h"

enum {
    INDEX_CACHE_MAX_BYTES = 8 * MIB,
    INDEX_CACHE_MAX_ENTRIES = 256,
};

struct cached_index {
    struct list link;
    uint64_t salt; /* stands for the file */
    uint32_t start;
    struct stretch_index loaded;
};

struct reading {
    struct lane_read *read;
    struct file file;
    struct buffer bytes;
    struct error *error;
    uint32_t damage_offset;
    bool is_done;
};

void index_cache_init(struct index_cache *cache)
{
    *cache = (struct index_cache){0};
    list_init(&cache->entries);
}

static void evict_oldest(struct index_cache *cache)
{
    struct cached_index *index = LIST_POP(&cache->entries, struct cached_index, link);
    cache->size_bytes -= index->loaded.bytes.capacity;
    buffer_free(&index->loaded.bytes);
    free(index);
}

void index_cache_free(struct index_cache *cache)
{
    while (!list_is_empty(&cache->entries))
        evict_oldest(cache);
}

static bool read_records(struct reading *reading, uint32_t offset, size_t size,
                         struct record_cursor *cursor)
{
    bool ok = file_read(&reading->file, offset, size, &reading->bytes, reading->error);
    *cursor = record_cursor_of(buffer_slice(&reading->bytes), offset, reading->read->salt);
    return ok;
}

static const struct stretch_index *index_of(struct reading *reading, struct index_cache *cache,
                                            const struct stretch *stretch)
{
    size_t count = 0;
    list_for_each(link, &cache->entries) {
        struct cached_index *index = CONTAINER_OF(link, struct cached_index, link);
        if (index->salt == reading->read->salt && index->start == stretch->start) {
            list_remove(link);
            list_append(&cache->entries, link);
            return &index->loaded;
        }
        count++;
    }
    for (; cache->size_bytes > INDEX_CACHE_MAX_BYTES || count >= INDEX_CACHE_MAX_ENTRIES; count--)
        evict_oldest(cache);

    struct stretch_index loaded = {0};
    if (!stretch_index_load(&loaded, &reading->file, reading->read->salt, stretch,
                            reading->error)) {
        buffer_free(&loaded.bytes);
        return NULL;
    }
    struct cached_index *index = memory_alloc(sizeof *index);
    *index = (struct cached_index){
        .salt = reading->read->salt, .start = stretch->start, .loaded = loaded};
    list_append(&cache->entries, &index->link);
    cache->size_bytes += loaded.bytes.capacity;
    return &index->loaded;
}

static bool number_in_lane(const struct record *record, uint64_t lane, uint64_t *number,
                           uint64_t *arrival_ms)
{
    struct message_record message;
    struct chunk_record chunk;
    if (record->type == RECORD_CHUNK && chunk_record_read(record->payload, &chunk)) {
        *number = chunk.place.number;
        return chunk.place.lane == lane;
    }
    if (record->type != RECORD_MESSAGE || !message_record_read(record->payload, &message))
        return false;
    *arrival_ms = message.arrival_ms;
    struct reader places = reader_of(message.places);
    for (struct place place; place_next(&places, &place);) {
        *number = place.number;
        if (place.lane == lane)
            return true;
    }
    return false;
}

static bool report_absence(const struct reading *reading)
{
    if (reading->damage_offset)
        return report_damage(reading->error, reading->file.path, reading->damage_offset);
    return error_set_code(reading->error, STORE_DAMAGED,
                          "%s lacks record %" PRIu64 " of lane %" PRIu64, reading->file.path,
                          range_set_lowest(&reading->read->wanted), reading->read->lane);
}

static void advance(struct reading *reading, uint64_t end)
{
    range_set_remove_below(&reading->read->wanted, end);
    reading->read->has_advanced = true;
    reading->is_done = range_set_is_empty(&reading->read->wanted);
}

static void pass_over(struct reading *reading, uint64_t end)
{
    advance(reading, end);
    reading->read->passed_below = end;
}

static void take(struct reading *reading, uint64_t number, const struct record *record)
{
    struct lane_read *read = reading->read;
    advance(reading, number + 1);
    read->since_ms = 0;
    read->last_number = number;
    read->last_offset = record->offset;
    if (!read->take(read, number, record))
        reading->is_done = true;
}

static bool read_span(struct reading *reading, const struct span *span)
{
    struct lane_read *read = reading->read;
    uint32_t end = MIN(span->offset + span->size, read->written_end);
    if (span->offset >= end ||
        !range_set_intersects(&read->wanted, (struct range){span->first, span->end}))
        return true;
    struct record_cursor cursor;
    if (!read_records(reading, span->offset, end - span->offset, &cursor))
        return false;

    while (cursor.offset < end && !reading->is_done) {
        struct record record;
        uint64_t number;
        uint64_t arrival_ms = 0;
        if (!record_next(&cursor, &record)) {
            reading->damage_offset = cursor.offset; /* it matters only if it hides a wanted one */
            record_skip_damage(&cursor);
            if (cursor.bytes.left == 0)
                break;
            continue;
        }
        if (!number_in_lane(&record, read->lane, &number, &arrival_ms) ||
            number < range_set_lowest(&read->wanted))
            continue;
        if (number > range_set_lowest(&read->wanted))
            return report_absence(reading);
        if (arrival_ms < read->since_ms)
            pass_over(reading, number + 1);
        else
            take(reading, number, &record);
    }
    bool is_all_read = end == span->offset + span->size;
    return reading->is_done || !is_all_read || range_set_lowest(&read->wanted) >= span->end ||
           report_absence(reading);
}

static bool read_spans(struct reading *reading, const struct spans *spans)
{
    for (size_t i = 0; i < spans_count(spans) && !reading->is_done; i++)
        if (!read_span(reading, spans_at(spans, i)))
            return false;
    return true;
}

static bool read_stretch(struct reading *reading, struct index_cache *cache,
                         const struct stretch *stretch)
{
    const struct stretch_index *index = index_of(reading, cache, stretch);
    if (!index)
        return false;
    if (index->damage_offset)
        reading->damage_offset = index->damage_offset;

    const struct ranges *wanted = &reading->read->wanted.ranges;
    uint64_t end_of_older = index_end_if_older(buffer_slice(&index->bytes), reading->read->lane,
                                               reading->read->since_ms);
    if (end_of_older > ranges_first(wanted)->first && !reading->damage_offset) {
        pass_over(reading, end_of_older);
        return true;
    }
    struct spans spans = {0};
    index_find(buffer_slice(&index->bytes), reading->read->lane,
               (struct range){ranges_first(wanted)->first, ranges_last(wanted)->end}, &spans);
    bool ok = read_spans(reading, &spans);
    spans_free(&spans);
    return ok;
}

bool lane_read_run(struct lane_read *read, const struct layout *layout, struct index_cache *cache,
                   struct error *error)
{
    struct reading reading = {.read = read, .error = error};
    read->has_advanced = false;
    bool ok = segment_file_open(layout, read->segment, DISK_READ, &reading.file, error);
    for (size_t i = 0; ok && !reading.is_done && i < stretches_count(&read->stretches); i++)
        ok = read_stretch(&reading, cache, stretches_at(&read->stretches, i));
    ok = ok && read_spans(&reading, &read->open_spans);
    if (ok && !read->has_advanced && read->must_find)
        ok = report_absence(&reading);
    buffer_free(&reading.bytes);
    file_close(&reading.file);
    return ok;
}

void lane_read_free(struct lane_read *read)
{
    range_set_free(&read->wanted);
    stretches_free(&read->stretches);
    spans_free(&read->open_spans);
}
