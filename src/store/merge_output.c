#include "store/merge_output.h"

#include <stdlib.h>

#include "base/random.h"
#include "store/reserve.h"

enum {
    STRETCH_MIN_BYTES = 2 * MIB,
    STRETCHES_MAX = 256, /* so that its outline fits the first block */
};

static char *path_of(const struct layout *layout)
{
    return directory_path_named(&layout->segments, "spare.merge.tmp");
}

void merge_output_init(struct merge_output *output, const struct layout *layout, uint64_t first,
                       uint64_t last, uint64_t limit_bytes, uint64_t reserve_kept_bytes)
{
    *output = (struct merge_output){
        .layout = layout,
        .segment = segment_new(last, random_u64()),
        .stretch_bytes = MAX((uint64_t)STRETCH_MIN_BYTES, limit_bytes / STRETCHES_MAX),
        .reserve_kept_bytes = reserve_kept_bytes,
    };
    output->segment->merged_from = first;
    output->segment->is_sealed = true;
}

void merge_output_free(struct merge_output *output)
{
    if (output->segment)
        segment_free(output->segment);
    file_close(&output->file);
    buffer_free(&output->gathered);
    gathered_records_free(&output->records);
    range_set_free(&output->sharing_lanes);
}

static void end_record(struct merge_output *output, size_t start, uint64_t lane,
                       uint64_t place_count, uint64_t body_bytes)
{
    record_end(&output->gathered, start);
    uint32_t size = (uint32_t)(output->gathered.size - start);
    gathered_records_push(&output->records, (struct gathered_record){lane, (uint32_t)start, size});
    tally_add(&output->segment->entered,
              (struct tally){place_count, place_count * body_bytes, size, 1});
}

void merge_output_add_message(struct merge_output *output, const struct message_record *message)
{
    uint64_t lane = 0;
    uint64_t place_count = 0;
    struct reader places = reader_of(message->places);
    for (struct place place; place_next(&places, &place); place_count++) {
        lane = place.lane;
        if (place_count > 0 || places.left > 0)
            range_set_add(&output->sharing_lanes, range_of_one(lane));
    }
    size_t start = record_begin(&output->gathered, RECORD_MESSAGE);
    message_record_put(&output->gathered, message);
    end_record(output, start, lane, place_count, message->body.size);
}

void merge_output_add_chunk(struct merge_output *output, const struct chunk_record *chunk)
{
    size_t start = record_begin(&output->gathered, RECORD_CHUNK);
    chunk_record_put(&output->gathered, chunk);
    end_record(output, start, chunk->place.lane, 1, chunk->bytes.size);
}

uint64_t merge_output_size(const struct merge_output *output)
{
    return output->segment->indexed_end + output->gathered.size;
}

static int compare_records(const void *a, const void *b)
{
    const struct gathered_record *first = a;
    const struct gathered_record *second = b;
    if (first->lane != second->lane)
        return first->lane < second->lane ? -1 : 1;
    return (first->start > second->start) - (first->start < second->start);
}

/* A shared record can't lie with each of its lanes, so all such lanes stay in the log's order. */
static void cluster(struct merge_output *output)
{
    struct gathered_records *records = &output->records;
    for (size_t i = 0; i < gathered_records_count(records); i++) {
        struct gathered_record *record = gathered_records_at(records, i);
        if (range_set_intersects(&output->sharing_lanes, range_of_one(record->lane)))
            record->lane = 0;
    }
    range_set_free(&output->sharing_lanes);
    qsort(gathered_records_first(records), gathered_records_count(records),
          sizeof(struct gathered_record), compare_records);
}

static void put_stretch(struct merge_output *output, struct buffer *out)
{
    struct segment *segment = output->segment;
    uint32_t offset = segment->indexed_end;
    struct index_builder index = {0};
    cluster(output);
    buffer_reserve(out, output->gathered.size);
    while (gathered_records_count(&output->records) > 0) {
        struct gathered_record next = gathered_records_pop_first(&output->records);
        const uint8_t *bytes = output->gathered.data + next.start;
        index_builder_add_record(&index, &(struct record){
                                             .type = record_type_of(bytes),
                                             .offset = offset + (uint32_t)out->size,
                                             .size = next.size,
                                             .payload = slice_of(bytes + RECORD_HEADER_BYTES,
                                                                 next.size - RECORD_HEADER_BYTES),
                                         });
        put_bytes(out, slice_of(bytes, next.size));
    }
    output->gathered.size = 0;
    size_t start = record_begin(out, RECORD_INDEX);
    index_builder_finish(&index, out);
    record_end(out, start);
    records_seal(out->data, out->size, offset, segment->salt);
    segment_end_stretch(segment, offset + (uint32_t)start, (uint32_t)(out->size - start));
}

static bool write_bytes(struct merge_output *output, uint32_t offset, struct slice bytes,
                        struct error *error)
{
    const struct directory *directory = &output->layout->segments;
    struct file *file = &output->file;
    if (!file_is_open(file) &&
        !file_open(file, directory->disk, path_of(output->layout), DISK_WRITE, error))
        return false;
    while (!file_resize(file, output->segment->indexed_end, error))
        if (!reserve_draw(directory, error, bytes.size + BLOCK_BYTES, output->reserve_kept_bytes))
            return false;
    return file_write(file, offset, bytes, error) && file_sync(file, error);
}

static bool write_stretch(struct merge_output *output, struct error *error)
{
    uint32_t offset = output->segment->indexed_end;
    struct buffer bytes = {0};
    put_stretch(output, &bytes);
    bool ok = write_bytes(output, offset, buffer_slice(&bytes), error);
    buffer_free(&bytes);
    return ok;
}

bool merge_output_write_some(struct merge_output *output, struct error *error)
{
    return output->gathered.size < output->stretch_bytes || write_stretch(output, error);
}

bool merge_output_finish(struct merge_output *output, struct error *error)
{
    struct segment *segment = output->segment;
    if (output->gathered.size > 0 && !write_stretch(output, error))
        return false;
    segment->size = segment->end = segment->indexed_end;
    segment->entered.record_bytes = segment->end - BLOCK_BYTES; /* its indexes are no waste */

    struct buffer head = {0};
    buffer_extend(&head, FILE_HEADER_BYTES);
    segment_put_outline(&head, segment);
    assert(head.size <= BLOCK_BYTES);
    file_seal(&head, FILE_SEGMENT,
              &(struct file_header){output->layout->id, segment->number, segment->salt,
                                    segment->merged_from});
    bool ok = write_bytes(output, 0, buffer_slice(&head), error);
    buffer_free(&head);
    return ok;
}

void merge_output_discard(struct merge_output *output)
{
    file_close(&output->file);
    merge_output_discard_leftover(output->layout);
}

void merge_output_discard_leftover(const struct layout *layout)
{
    directory_discard(&layout->segments, path_of(layout));
}
