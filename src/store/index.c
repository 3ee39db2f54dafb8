#include "store/index.h"

#include <stdlib.h>

#include "base/sort.h"

enum {
    /* Reading over a gap is cheaper than another read, and keeps the index small. */
    SPAN_GAP_MAX_BYTES = BLOCK_BYTES,
    /* A read that starts inside a span wastes what comes before. */
    SPAN_MAX_BYTES = 64 * KIB,
    SPAN_SIZE_BOUND = 2 * VARINT_MAX_BYTES + 2 * 5,
    ROW_BYTES = 56,
};

struct indexed_lane {
    uint64_t id;
    uint32_t count;
    uint64_t body_bytes;
    uint64_t earliest_ms;
    uint64_t latest_ms;
    struct spans spans;
};

static struct indexed_lane *lane_of(struct index_builder *builder, uint64_t id)
{
    struct indexed_lane *lane = map_get(&builder->lanes, map_key_of_id(&id));
    if (!lane) {
        lane = memory_alloc(sizeof *lane);
        *lane = (struct indexed_lane){.id = id, .earliest_ms = UINT64_MAX};
        map_put(&builder->lanes, map_key_of_id(&lane->id), lane);
        builder->size_bound += ROW_BYTES + VARINT_MAX_BYTES;
    }
    return lane;
}

void index_builder_add(struct index_builder *builder, struct place place,
                       const struct index_item *item)
{
    struct indexed_lane *lane = lane_of(builder, place.lane);
    lane->count++;
    lane->body_bytes += item->body_size;
    lane->earliest_ms = MIN(lane->earliest_ms, item->arrival_ms);
    lane->latest_ms = MAX(lane->latest_ms, item->arrival_ms);

    struct span *last = spans_last(&lane->spans);
    if (last && last->size < SPAN_MAX_BYTES &&
        item->offset - (last->offset + last->size) <= SPAN_GAP_MAX_BYTES) {
        last->end = place.number + 1;
        last->size = item->offset + item->size - last->offset;
    } else {
        spans_push(&lane->spans,
                   (struct span){place.number, place.number + 1, item->offset, item->size});
        builder->size_bound += SPAN_SIZE_BOUND;
    }
}

void index_builder_add_record(struct index_builder *builder, const struct record *record)
{
    struct index_item item = {.offset = record->offset, .size = record->size};
    struct message_record message;
    struct chunk_record chunk;
    if (record->type == RECORD_MESSAGE && message_record_read(record->payload, &message)) {
        item.arrival_ms = message.arrival_ms;
        struct reader places = reader_of(message.places);
        for (struct place place; place_next(&places, &place);) {
            item.body_size = message_record_weight(&message, place.lane);
            index_builder_add(builder, place, &item);
        }
    } else if (record->type == RECORD_CHUNK && chunk_record_read(record->payload, &chunk)) {
        item.body_size = chunk.bytes.size;
        index_builder_add(builder, chunk.place, &item);
    }
}

const struct spans *index_builder_spans(const struct index_builder *builder, uint64_t lane)
{
    const struct indexed_lane *found = map_get(&builder->lanes, map_key_of_id(&lane));
    return found ? &found->spans : NULL;
}

static void put_row(struct buffer *out, const struct indexed_lane *lane, size_t spans_offset)
{
    put_le64(out, lane->id);
    put_le64(out, spans_first(&lane->spans)->first);
    put_le64(out, spans_last(&lane->spans)->end);
    put_le32(out, (uint32_t)spans_offset);
    put_le32(out, lane->count);
    put_le64(out, lane->body_bytes);
    put_le64(out, lane->earliest_ms);
    put_le64(out, lane->latest_ms);
}

static void put_spans(struct buffer *out, const struct spans *spans)
{
    put_varint(out, spans_count(spans));
    struct span previous = {.end = spans_first(spans)->first};
    for (size_t i = 0; i < spans_count(spans); i++) {
        const struct span *span = spans_at(spans, i);
        put_varint(out, span->first - previous.end);
        put_varint(out, span->end - span->first);
        put_varint(out, span->offset - (previous.offset + previous.size));
        put_varint(out, span->size);
        previous = *span;
    }
}

void index_builder_finish(struct index_builder *builder, struct buffer *out)
{
    struct indexed_lane *sorted = memory_alloc((builder->lanes.count + 1) * sizeof *sorted);
    size_t count = 0;
    map_for_each(struct indexed_lane, lane, &builder->lanes)
        sorted[count++] = *lane;
    sort_by_number(sorted, count, sizeof *sorted);

    struct buffer spans = {0};
    put_le32(out, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        put_row(out, &sorted[i], spans.size);
        put_spans(&spans, &sorted[i].spans);
    }
    put_bytes(out, buffer_slice(&spans));
    buffer_free(&spans);
    free(sorted);
    index_builder_free(builder);
}

void index_builder_free(struct index_builder *builder)
{
    map_for_each(struct indexed_lane, lane, &builder->lanes) {
        spans_free(&lane->spans);
        free(lane);
    }
    map_free(&builder->lanes);
    builder->size_bound = 0;
}

struct row {
    struct range numbers;
    uint64_t latest_ms;
    struct reader spans;
};

static struct row read_row(struct reader fields, struct reader all_spans)
{
    struct row row = {.spans = all_spans};
    row.numbers.first = read_le64(&fields);
    row.numbers.end = read_le64(&fields);
    read_bytes(&row.spans, read_le32(&fields));
    read_bytes(&fields, fields.left - sizeof row.latest_ms);
    row.latest_ms = read_le64(&fields);
    return row;
}

static bool find_row(struct slice index, uint64_t lane, struct row *row)
{
    struct reader reader = reader_of(index);
    struct slice rows = read_bytes(&reader, (uint64_t)read_le32(&reader) * ROW_BYTES);
    size_t low = 0;
    size_t high = rows.size / ROW_BYTES;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct reader fields = reader_of(slice_of(rows.data + middle * ROW_BYTES, ROW_BYTES));
        uint64_t id = read_le64(&fields);
        if (id == lane) {
            *row = read_row(fields, reader);
            return true;
        }
        if (id < lane)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

void index_find(struct slice index, uint64_t lane, struct range wanted, struct spans *spans)
{
    struct row row;
    if (!find_row(index, lane, &row) || row.numbers.end <= wanted.first)
        return;
    struct span span = {.end = row.numbers.first};
    for (uint64_t left = read_varint(&row.spans); left > 0; left--) {
        span.first = span.end + read_varint(&row.spans);
        span.end = span.first + read_varint(&row.spans);
        span.offset += span.size + (uint32_t)read_varint(&row.spans);
        span.size = (uint32_t)read_varint(&row.spans);
        if (row.spans.failed || span.first >= wanted.end)
            return;
        if (span.end > wanted.first)
            spans_push(spans, span);
    }
}

uint64_t index_end_if_older(struct slice index, uint64_t lane, uint64_t since_ms)
{
    struct row row;
    return find_row(index, lane, &row) && row.latest_ms < since_ms ? row.numbers.end : 0;
}
