#include "cluster/recent.h"

#include "cluster/trunk.h"

enum {
    UNSENT_MAX_BYTES = 16 * MIB,
    FIELDS_MAX_BYTES = 64,
};

DEFINE_DEQUE_SEARCH(recent_batches, after);

void batch_put_frame(struct buffer *out, const struct log_batch *batch, log_position committed)
{
    buffer_reserve(out, FIELDS_MAX_BYTES + batch->bytes.size);
    size_t start = frame_begin(out, FRAME_BATCH);
    put_varint(out, committed);
    put_varint(out, batch->after);
    put_varint(out, batch->start);
    put_varint(out, batch->segment_size_bytes);
    put_bytes(out, batch->bytes);
    frame_end(out, start);
}

void recent_add(struct recent *recent, const struct log_batch *batch, log_position committed)
{
    struct recent_batch kept = {.after = batch->after,
                                .end = batch->start + batch->bytes.size,
                                .bytes_before = recent->total_bytes};
    batch_put_frame(&kept.frame, batch, committed);
    recent->total_bytes += kept.frame.size;
    recent_batches_push(&recent->batches, kept);
}

static const struct recent_batch *find_from(const struct recent *recent, log_position position)
{
    size_t index = recent_batches_search(&recent->batches, position);
    return index < recent_batches_count(&recent->batches)
               ? recent_batches_at(&recent->batches, index)
               : NULL;
}

const struct recent_batch *recent_find(const struct recent *recent, log_position position)
{
    const struct recent_batch *batch = find_from(recent, position);
    return batch && batch->after == position ? batch : NULL;
}

uint64_t recent_bytes_after(const struct recent *recent, log_position position)
{
    const struct recent_batch *batch = find_from(recent, position);
    return batch ? recent->total_bytes - batch->bytes_before : 0;
}

void recent_trim(struct recent *recent, log_position committed, log_position sent)
{
    for (struct recent_batch *first;
         (first = recent_batches_first(&recent->batches)) && first->end <= committed &&
         (first->end <= sent || recent->total_bytes - first->bytes_before > UNSENT_MAX_BYTES);) {
        buffer_free(&first->frame);
        recent_batches_pop_first(&recent->batches);
    }
}

void recent_free(struct recent *recent)
{
    recent_trim(recent, UINT64_MAX, UINT64_MAX);
    recent_batches_free(&recent->batches);
}
