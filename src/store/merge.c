#include "store/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/checkpoint_load.h"
#include "store/stretch_index.h"

enum {
    STEP_READ_BYTES = 4 * MIB /* so that making a segment never waits long behind a step */
};

struct live_lane {
    uint64_t id;
    struct range_set numbers;
};

/* What is left of a step. */
struct allowance {
    uint64_t messages;
    int64_t read_bytes;
};

struct merge *merge_new(const struct layout *layout, uint64_t first, uint64_t last,
                        uint64_t limit_bytes, uint64_t reserve_kept_bytes)
{
    struct merge *merge = memory_alloc(sizeof *merge);
    *merge = (struct merge){.layout = layout, .limit_bytes = limit_bytes};
    merge_output_init(&merge->output, layout, first, last, limit_bytes, reserve_kept_bytes);
    return merge;
}

void merge_add_source(struct merge *merge, const struct segment *segment)
{
    struct merge_source source = {.number = segment->number, .salt = segment->salt};
    for (size_t i = 0; i < stretches_count(&segment->stretches); i++)
        stretches_push(&source.stretches, *stretches_at(&segment->stretches, i));
    merge_sources_push(&merge->sources, source);
}

void merge_want(void *context, uint64_t id, const struct range_set *live, uint64_t segment,
                struct range extent)
{
    struct merge *merge = context;
    const struct segment *merged = merge->output.segment;
    if (segment < merged->merged_from || segment > merged->number ||
        !range_set_intersects(live, extent))
        return;
    struct merge_source *source =
        merge_sources_at(&merge->sources, merge_sources_search(&merge->sources, segment));
    struct live_lane *lane = map_get(&source->lanes, map_key_of_id(&id));
    if (!lane) {
        lane = memory_alloc(sizeof *lane);
        *lane = (struct live_lane){.id = id};
        map_put(&source->lanes, map_key_of_id(&lane->id), lane);
    }
    range_set_add_within(&lane->numbers, live, extent);
    source->unfound_count += range_set_size_within(live, extent);
}

static void drop_first_source(struct merge *merge)
{
    struct merge_source source = merge_sources_pop_first(&merge->sources);
    map_for_each(struct live_lane, lane, &source.lanes) {
        range_set_free(&lane->numbers);
        free(lane);
    }
    map_free(&source.lanes);
    stretches_free(&source.stretches);
    file_close(&merge->file);
    spans_clear(&merge->spans);
    merge->scanned_end = 0;
    merge->damage_offset = 0;
}

void merge_free(struct merge *merge)
{
    while (merge_sources_count(&merge->sources) > 0)
        drop_first_source(merge);
    merge_sources_free(&merge->sources);
    merge_output_free(&merge->output);
    spans_free(&merge->spans);
    buffer_free(&merge->bytes);
    buffer_free(&merge->places);
    free(merge);
}

static int compare_offsets(const void *a, const void *b)
{
    uint32_t first = ((const struct span *)a)->offset;
    uint32_t second = ((const struct span *)b)->offset;
    return (first > second) - (first < second);
}

static bool find_spans(struct merge *merge, struct merge_source *source,
                       struct allowance *allowance, struct error *error)
{
    struct stretch stretch = stretches_pop_first(&source->stretches);
    struct stretch_index index = {0};
    struct spans found = {0};
    bool ok = stretch_index_load(&index, &merge->file, source->salt, &stretch, error);
    allowance->read_bytes -=
        stretch.index_size > 0 ? stretch.index_size : stretch.end - stretch.start;
    merge->damage_offset = MAX(merge->damage_offset, index.damage_offset);
    map_for_each(struct live_lane, lane, &source->lanes) {
        const struct ranges *ranges = &lane->numbers.ranges;
        index_find(buffer_slice(&index.bytes), lane->id,
                   (struct range){ranges_first(ranges)->first, ranges_last(ranges)->end}, &found);
        while (spans_count(&found) > 0) {
            struct span span = spans_pop_first(&found);
            if (range_set_intersects(&lane->numbers, (struct range){span.first, span.end}))
                spans_push(&merge->spans, span);
        }
    }
    if (spans_count(&merge->spans) > 0)
        qsort(spans_first(&merge->spans), spans_count(&merge->spans), sizeof(struct span),
              compare_offsets);
    spans_free(&found);
    buffer_free(&index.bytes);
    return ok;
}

static bool claim(struct merge_source *source, struct place place)
{
    const struct live_lane *lane = map_get(&source->lanes, map_key_of_id(&place.lane));
    bool is_live = lane && range_set_intersects(&lane->numbers, range_of_one(place.number));
    source->unfound_count -= is_live;
    return is_live;
}

/* Returns whether it was live. A message keeps only its live places. */
static bool copy_record(struct merge *merge, struct merge_source *source,
                        const struct record *record)
{
    struct chunk_record chunk;
    struct message_record message;
    if (record->type == RECORD_CHUNK && chunk_record_read(record->payload, &chunk) &&
        claim(source, chunk.place)) {
        merge_output_add_chunk(&merge->output, &chunk);
        return true;
    }
    if (record->type != RECORD_MESSAGE || !message_record_read(record->payload, &message))
        return false;
    merge->places.size = 0;
    struct reader places = reader_of(message.places);
    for (struct place place; place_next(&places, &place);)
        if (claim(source, place))
            place_put(&merge->places, place);
    message.places = buffer_slice(&merge->places);
    if (message.places.size > 0)
        merge_output_add_message(&merge->output, &message);
    return message.places.size > 0;
}

/* Spans of different lanes may overlap, so each is read from where the last ended. */
static bool copy_span(struct merge *merge, struct merge_source *source, struct allowance *allowance,
                      struct error *error)
{
    const struct span *span = spans_first(&merge->spans);
    uint32_t start = MAX(span->offset, merge->scanned_end);
    uint32_t end = MAX(span->offset + span->size, start);
    if (end > start && !file_read(&merge->file, start, end - start, &merge->bytes, error))
        return false;
    allowance->read_bytes -= end - start;
    struct record_cursor cursor = record_cursor_of(
        slice_of(merge->bytes.data, MIN(merge->bytes.size, end - start)), start, source->salt);
    while (cursor.bytes.left > 0 && allowance->messages > 0) {
        struct record record;
        if (record_next(&cursor, &record)) {
            allowance->messages -= copy_record(merge, source, &record);
        } else {
            merge->damage_offset = cursor.offset; /* it matters only if it hides a live one */
            record_skip_damage(&cursor);
        }
    }
    merge->scanned_end = cursor.offset;
    if (cursor.bytes.left == 0)
        spans_pop_first(&merge->spans);
    return true;
}

static bool report_unfound(struct merge *merge, const struct merge_source *source,
                           struct error *error)
{
    merge->damaged_source = source->number;
    if (merge->damage_offset)
        return report_damage(error, merge->file.path, merge->damage_offset);
    return error_set_code(error, STORE_DAMAGED, "%s lacks %" PRIu64 " of its records",
                          merge->file.path, source->unfound_count);
}

static bool advance(struct merge *merge, struct allowance *allowance, struct error *error)
{
    struct merge_source *source = merge_sources_first(&merge->sources);
    if (source->unfound_count == 0) {
        drop_first_source(merge);
        return true;
    }
    if (!file_is_open(&merge->file))
        return segment_file_open(merge->layout, source->number, DISK_READ, &merge->file, error);
    if (spans_count(&merge->spans) > 0)
        return copy_span(merge, source, allowance, error);
    if (stretches_count(&source->stretches) > 0)
        return find_spans(merge, source, allowance, error);
    return report_unfound(merge, source, error);
}

static bool take_step(struct merge *merge, struct error *error)
{
    if (merge->checkpoint &&
        !checkpoint_visit_extents(merge->layout, merge->checkpoint, merge_want, merge, error))
        return false;
    merge->checkpoint = 0;

    struct allowance allowance = {merge->step_messages, STEP_READ_BYTES};
    while (merge_sources_count(&merge->sources) > 0 && allowance.messages > 0 &&
           allowance.read_bytes > 0)
        if (!advance(merge, &allowance, error))
            return false;
    if (merge_output_size(&merge->output) > merge->limit_bytes) {
        merge->outcome = MERGE_HOPELESS;
        return true;
    }
    if (merge_sources_count(&merge->sources) > 0)
        return merge_output_write_some(&merge->output, error);
    merge->outcome = MERGE_WRITTEN;
    return merge_output_finish(&merge->output, error);
}

bool merge_step(struct merge *merge, struct error *error)
{
    bool ok = take_step(merge, error);
    if (!ok || merge->outcome == MERGE_HOPELESS)
        merge_output_discard(&merge->output);
    return ok;
}
