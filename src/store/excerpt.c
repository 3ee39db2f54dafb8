#include "store/excerpt.h"

#include <errno.h>

#include "store/internal.h"

struct excerpt {
    struct job job;
    struct store *store;
    struct excerpt_reader *reader; /* NULL once it is cancelled */
    struct segment *segment;       /* which it keeps in place; NULL for a checkpoint */

    /* The job's. */
    uint64_t number;
    uint64_t salt;
    uint64_t offset;
    uint64_t end;
    log_position after; /* 0 unless it is of batches */
    struct buffer bytes;
    bool failed;
    struct error error;
};

static struct segment *find_readable(const struct store *store, uint64_t number)
{
    struct segment *segment = catalog_find_segment(&store->catalog, number);
    bool is_leaving = segment && (segment->state == SEGMENT_BEING_REPLACED ||
                                  segment->state == SEGMENT_REPLACED ||
                                  upkeep_is_retiring(&store->upkeep, segment));
    return is_leaving ? NULL : segment;
}

static struct segment *find_batches(const struct store *store, uint64_t number)
{
    struct segment *segment = find_readable(store, number);
    return segment && !segment->merged_from && position_of(number, BLOCK_BYTES) < store->writer.end
               ? segment
               : NULL;
}

bool store_has_log_after(const struct store *store, log_position position)
{
    for (uint64_t number = position_segment(position);
         number <= position_segment(store->writer.end); number++)
        if (!find_batches(store, number))
            return false;
    return position <= store->writer.end;
}

/* The file of one that was recovered may reach further. */
static uint64_t records_end(const struct segment *segment)
{
    uint64_t end = segment->indexed_end;
    return segment->merged_from || end % BLOCK_BYTES == 0
               ? end
               : roundup(end + RECORD_HEADER_BYTES, BLOCK_BYTES);
}

bool store_make_manifest(const struct store *store, struct manifest *manifest)
{
    const struct checkpointing *checkpointing = &store->upkeep.checkpointing;
    const struct epoch *first = epochs_first(&store->catalog.epochs);
    log_position position = checkpointing->newest_position;
    if (!first || position <= first->after)
        return false;
    manifest->position = position;
    manifest->checkpoint = checkpointing->newest;
    const struct segment_slots *slots = &store->catalog.segments;
    for (size_t i = 0; i < segment_slots_search(slots, position_segment(position) + 1); i++) {
        const struct segment *segment = segment_slots_at(slots, i)->segment;
        uint64_t size = segment->number == position_segment(position) ? position_offset(position)
                                                                      : records_end(segment);
        if (size > BLOCK_BYTES && !segment_is_dead_by(segment, checkpointing->newest))
            segment_parts_push(&manifest->segments,
                               (struct segment_part){segment->number, segment->salt, size});
    }
    return true;
}

static bool report_reclaimed(struct excerpt *excerpt)
{
    return error_set_code(&excerpt->error, ENOENT, "the log no longer reaches back that far");
}

/* Keeps the whole batches, and none if the segment ends where they were to start. */
static bool check_batches(struct excerpt *excerpt, const struct file *file)
{
    struct buffer *bytes = &excerpt->bytes;
    uint32_t offset = (uint32_t)excerpt->offset;
    struct record_cursor cursor = record_cursor_of(buffer_slice(bytes), offset, excerpt->salt);
    size_t size = 0;
    for (struct batch_header header; batch_header_next(&cursor, &header); size += header.size) {
        if (size == 0 && offset == BLOCK_BYTES && header.synced != excerpt->after)
            return report_reclaimed(excerpt);
        if (size > 0 && header.size > bytes->size - size)
            break;
        if (header.size > bytes->size) {
            if (!file_read(file, offset, header.size, bytes, &excerpt->error))
                return false;
            cursor = record_cursor_of(buffer_slice(bytes), offset, excerpt->salt);
        }
        for (struct record record; cursor.offset < offset + size + header.size;)
            if (!record_next(&cursor, &record))
                return report_damage(&excerpt->error, file->path, cursor.offset);
    }
    bytes->size = size;
    return true;
}

static void run_excerpt(struct job *job)
{
    struct excerpt *excerpt = CONTAINER_OF(job, struct excerpt, job);
    const struct layout *layout = &excerpt->store->layout;
    const struct directory *directory = excerpt->segment ? &layout->segments : &layout->checkpoints;
    size_t size = excerpt->segment ? MIN(excerpt->end - excerpt->offset, (uint64_t)EXCERPT_BYTES)
                                   : UINT32_MAX;
    struct file file;
    excerpt->failed =
        !file_open(&file, directory->disk, directory_path_of(directory, excerpt->number), DISK_READ,
                   &excerpt->error) ||
        !file_read(&file, excerpt->offset, size, &excerpt->bytes, &excerpt->error) ||
        (excerpt->after && !check_batches(excerpt, &file));
    file_close(&file);
}

static void submit(struct excerpt *excerpt, struct segment *segment, uint64_t offset, uint64_t end)
{
    struct fetcher *fetcher = &excerpt->store->fetcher;
    excerpt->segment = segment;
    excerpt->offset = offset;
    excerpt->end = MAX(offset, end);
    if (segment) {
        excerpt->number = segment->number;
        excerpt->salt = segment->salt;
        segment->readers++;
    }
    fetcher->running_count++;
    fetcher->executor->submit(fetcher->executor, &excerpt->job);
}

static void submit_batches(struct excerpt *excerpt, struct segment *segment, uint32_t offset)
{
    log_position synced = excerpt->store->writer.synced;
    submit(excerpt, segment, offset,
           position_segment(synced) == segment->number ? position_offset(synced) : segment->end);
}

/* Returns whether it reads again. */
static bool try_next_segment(struct excerpt *excerpt)
{
    struct segment *next = excerpt->number == position_segment(excerpt->after)
                               ? find_batches(excerpt->store, excerpt->number + 1)
                               : NULL;
    if (next)
        submit_batches(excerpt, next, BLOCK_BYTES);
    else
        excerpt->failed = !report_reclaimed(excerpt);
    return next != NULL;
}

static void finish_excerpt(struct job *job)
{
    struct excerpt *excerpt = CONTAINER_OF(job, struct excerpt, job);
    struct excerpt_reader *reader = excerpt->reader;
    excerpt->store->fetcher.running_count--;
    if (excerpt->segment)
        excerpt->segment->readers--;
    if (reader && excerpt->after && !excerpt->failed && excerpt->bytes.size == 0 &&
        try_next_segment(excerpt))
        return;
    struct log_batch result = {
        .after = excerpt->after,
        .start = position_of(excerpt->number, (uint32_t)excerpt->offset),
        .segment_size_bytes = excerpt->segment ? excerpt->segment->size : 0,
        .bytes = buffer_slice(&excerpt->bytes),
    };
    if (reader)
        reader->on_excerpt(reader, &result, excerpt->failed ? &excerpt->error : NULL);
    buffer_free(&excerpt->bytes);
    free(excerpt);
}

static struct excerpt *excerpt_new(struct store *store, struct excerpt_reader *reader)
{
    struct excerpt *excerpt = memory_alloc(sizeof *excerpt);
    *excerpt = (struct excerpt){
        .job = {.run = run_excerpt, .finish = finish_excerpt}, .store = store, .reader = reader};
    return excerpt;
}

struct excerpt *store_read_log(struct store *store, log_position position,
                               struct excerpt_reader *reader)
{
    assert(position < store->writer.synced);
    struct segment *segment = find_batches(store, position_segment(position));
    struct segment *next = find_batches(store, position_segment(position) + 1);
    if (!segment && !next)
        return NULL;
    struct excerpt *excerpt = excerpt_new(store, reader);
    excerpt->after = position;
    submit_batches(excerpt, segment ? segment : next,
                   segment ? position_offset(position) : BLOCK_BYTES);
    return excerpt;
}

struct excerpt *store_read_segment(struct store *store, const struct segment_part *part,
                                   uint64_t offset, struct excerpt_reader *reader)
{
    struct segment *segment = find_readable(store, part->number);
    if (!segment || segment->salt != part->salt)
        return NULL;
    struct excerpt *excerpt = excerpt_new(store, reader);
    submit(excerpt, segment, offset, part->size);
    return excerpt;
}

struct excerpt *store_read_checkpoint(struct store *store, uint64_t number,
                                      struct excerpt_reader *reader)
{
    struct excerpt *excerpt = excerpt_new(store, reader);
    excerpt->number = number;
    submit(excerpt, NULL, 0, 0);
    return excerpt;
}

void excerpt_cancel(struct excerpt *excerpt)
{
    excerpt->reader = NULL;
}
