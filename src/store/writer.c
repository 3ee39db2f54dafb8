#include "store/writer.h"

#include <stdlib.h>

#include "base/random.h"

enum {
    BATCH_TARGET_BYTES = 2 * MIB,
    STRETCH_TARGET_BYTES = 16 * MIB,
    INDEX_TARGET_BYTES = 2 * MIB, /* bounds the builder's memory when lanes interleave finely */
    STRETCH_LANES_MAX = 16384,    /* bounds the turn that sorts and encodes them */
    /* A batch's header, the headers of a record and of the index, and the padding. */
    SEGMENT_SLACK_BYTES = 2 * BLOCK_BYTES,
    UNUSED_BATCHES_MAX = 3,
    /* A sealed segment with more than this fraction unused is cut. Others can be reused whole. */
    CUT_DIVISOR = 4,
};

static void free_batches(struct list *batches)
{
    while (!list_is_empty(batches)) {
        struct batch *batch = LIST_POP(batches, struct batch, link);
        file_close(&batch->file);
        buffer_free(&batch->bytes);
        free(batch);
    }
}

static void finish_job(struct job *base)
{
    struct writer *writer = CONTAINER_OF(base, struct writer, job.job);
    struct write_job *job = &writer->job;
    writer->is_busy = false;
    writer->submitted_bytes = 0;
    if (job->failed)
        return;
    writer->written = job->written;
    writer->synced = job->synced;
    writer->syncs = job->syncs;

    size_t unused_count = 0;
    list_for_each(link, &writer->unused)
        unused_count++;
    list_for_each(link, &job->batches) {
        writer->unwritten_bytes -= CONTAINER_OF(link, struct batch, link)->bytes.size;
        if (unused_count++ < UNUSED_BATCHES_MAX) {
            list_remove(link);
            list_append(&writer->unused, link);
        }
    }
    free_batches(&job->batches);
}

/* A segment's first batch brings the open file to the writing thread. */
static void hand_over_file(struct writer *writer, struct batch *batch, struct segment *segment)
{
    batch->file = segment->file;
    batch->reused_bytes = segment->reused_bytes;
    segment->file = (struct file){0};
    struct segment *previous = catalog_find_segment(writer->catalog, segment->number - 1);
    batch->cuts_previous =
        previous && previous->size - previous->end > previous->size / CUT_DIVISOR;
    if (batch->cuts_previous)
        previous->size = previous->end;
}

/* Takes the batches that there is room for. Returns whether there is anything to do. */
static bool fill_job(struct writer *writer)
{
    struct write_job *job = &writer->job;
    list_for_each(link, &writer->closed) {
        struct batch *batch = CONTAINER_OF(link, struct batch, link);
        struct segment *segment =
            catalog_find_segment(writer->catalog, position_segment(batch->start));
        if (position_offset(batch->start) + batch->bytes.size > segment->size)
            break;
        batch->file_size = segment->size;
        if (position_offset(batch->start) == BLOCK_BYTES)
            hand_over_file(writer, batch, segment);
        writer->submitted_bytes += batch->bytes.size;
        writer->unsynced_promises += batch->promise_count;
        list_remove(link);
        list_append(&job->batches, link);
    }
    job->must_sync = writer->sync_wanted > writer->synced ||
                     writer->unsynced_promises >= writer->unsynced_promises_max;
    if (job->must_sync)
        writer->unsynced_promises = 0;
    return !list_is_empty(&job->batches) || (job->must_sync && writer->written > writer->synced);
}

void writer_submit(struct writer *writer)
{
    if (writer->is_busy || writer->job.failed || !fill_job(writer))
        return;
    writer->is_busy = true;
    writer->executor->submit(writer->executor, &writer->job.job);
}

static struct segment *add_segment(struct catalog *catalog, uint64_t number)
{
    struct segment *segment = segment_new(number, random_u64());
    catalog_add_segment(catalog, segment);
    return segment;
}

/* Recovery has cut the file at the end and synced that, so nothing stale lies beyond. It has also
 * ended the stretch, whose index is yet to come. */
static void reopen_segment(struct writer *writer)
{
    struct segment *segment = catalog_find_segment(writer->catalog, position_segment(writer->end));
    const struct stretch *last = stretches_last(&segment->stretches);
    if (last && last->index_size == 0)
        segment->indexed_end = stretches_pop_last(&segment->stretches).start;
    segment->is_sealed = false;
    writer->segment = segment;
    writer->offset = position_offset(writer->end);
}

static void enter_segment(struct writer *writer, struct segment *segment)
{
    writer->segment = segment;
    segment->end = writer->offset = BLOCK_BYTES;
    writer->segment_messages = 0;
}

void writer_init(struct writer *writer, struct catalog *catalog, const struct layout *layout,
                 struct executor *executor, log_position end, bool follows)
{
    *writer = (struct writer){
        .catalog = catalog,
        .layout = layout,
        .executor = executor,
        .segment_max_messages = UINT64_MAX,
        .unsynced_promises_max = UINT64_MAX,
        .follows = follows,
        .end = end,
        .written = end,
        .synced = end,
        .replicated = follows ? catalog->committed : UINT64_MAX,
        .job = {.job = {.run = write_job_run, .finish = finish_job}, .written = end, .synced = end},
    };
    if (follows)
        reopen_segment(writer);
    else
        enter_segment(writer, add_segment(catalog, position_segment(end) + 1));
    list_init(&writer->closed);
    list_init(&writer->unused);
    list_init(&writer->job.batches);
}

bool writer_start(struct writer *writer, struct error *error)
{
    if (writer->follows)
        return segment_file_open(writer->layout, writer->segment->number, DISK_WRITE,
                                 &writer->job.file, error);
    writer_add_marker(writer);
    fill_job(writer);
    write_job_run(&writer->job.job);
    finish_job(&writer->job.job);
    if (writer->job.failed)
        *error = writer->job.error;
    return !writer->job.failed;
}

void writer_free(struct writer *writer)
{
    assert(!writer->is_busy);
    writer_close_batch(writer);
    free_batches(&writer->closed);
    free_batches(&writer->unused);
    free_batches(&writer->job.batches);
    file_close(&writer->job.file);
    index_builder_free(&writer->index);
}

void writer_trim(struct writer *writer)
{
    free_batches(&writer->unused);
}

static uint32_t next_offset(const struct writer *writer)
{
    return writer->offset + (writer->open ? (uint32_t)writer->open->bytes.size : 0);
}

log_position writer_position(const struct writer *writer)
{
    return writer->open ? position_of(writer->segment->number, next_offset(writer)) : writer->end;
}

uint64_t writer_gathered_bytes(const struct writer *writer)
{
    return writer->unwritten_bytes - writer->submitted_bytes +
           (writer->open ? writer->open->bytes.size : 0);
}

log_position writer_want_sync(struct writer *writer)
{
    return writer->sync_wanted = writer->write_wanted = writer_position(writer);
}

log_position writer_want_write(struct writer *writer)
{
    if (writer->open)
        writer->open->promise_count++;
    return writer->write_wanted = writer_position(writer);
}

/* Logs how far the cluster has committed. Safety doesn't rest on it: it lets a node refuse a leader
 * whose disk or etcd was put back. */
static void note_commit(struct writer *writer, struct buffer *out)
{
    writer->catalog->committed = writer->replicated;
    size_t start = record_begin(out, RECORD_COMMIT);
    put_varint(out, writer->replicated);
    record_end(out, start);
}

static void open_batch(struct writer *writer)
{
    struct batch *batch = list_is_empty(&writer->unused)
                              ? memory_zalloc(sizeof *batch)
                              : LIST_POP(&writer->unused, struct batch, link);
    batch->bytes.size = 0;
    batch->start = position_of(writer->segment->number, writer->offset);
    batch->salt = writer->segment->salt;
    batch->promise_count = 0;
    batch->is_marker = false;
    batch_begin(&batch->bytes, writer->epoch);
    if (writer->tap && writer->replicated > writer->catalog->committed)
        note_commit(writer, &batch->bytes);
    writer->open = batch;
}

void writer_close_batch(struct writer *writer)
{
    assert(writer->group_depth == 0);
    struct batch *batch = writer->open;
    if (!batch)
        return;
    batch_end(&batch->bytes);
    assert(batch->bytes.size < UINT32_MAX - writer->offset);
    struct log_batch tapped = {writer->end, batch->start, writer->segment->size,
                               buffer_slice(&batch->bytes)};
    writer->offset += (uint32_t)batch->bytes.size;
    writer->segment->end = writer->offset;
    writer->end = batch->start + batch->bytes.size;
    writer->closed_bytes += batch->bytes.size;
    writer->unwritten_bytes += batch->bytes.size;
    list_append(&writer->closed, &batch->link);
    writer->open = NULL;
    if (writer->tap)
        writer->tap->on_batch(writer->tap, &tapped);
}

void writer_add_marker(struct writer *writer)
{
    writer_close_batch(writer);
    open_batch(writer);
    writer->open->is_marker = true;
    writer_close_batch(writer);
    writer_want_sync(writer);
    writer->is_vouched_for = true;
}

static struct buffer *start_record(struct writer *writer, enum record_type type)
{
    if (!writer->open)
        open_batch(writer);
    writer->is_vouched_for = false;
    writer->record_start = record_begin(&writer->open->bytes, type);
    return &writer->open->bytes;
}

struct index_item writer_end_record(struct writer *writer)
{
    struct buffer *bytes = &writer->open->bytes;
    record_end(bytes, writer->record_start);
    return (struct index_item){
        .offset = writer->offset + (uint32_t)writer->record_start,
        .size = (uint32_t)(bytes->size - writer->record_start),
    };
}

static void end_stretch(struct writer *writer)
{
    index_builder_finish(&writer->index, start_record(writer, RECORD_INDEX));
    struct index_item record = writer_end_record(writer);
    segment_end_stretch(writer->segment, record.offset, record.size);
}

struct segment *writer_next_segment(struct writer *writer)
{
    uint64_t number = writer->segment->number + 1;
    struct segment *segment = catalog_find_segment(writer->catalog, number);
    return segment ? segment : add_segment(writer->catalog, number);
}

static bool fits(const struct writer *writer, size_t size_bound, uint64_t segment_size)
{
    return next_offset(writer) + size_bound + writer->index.size_bound + SEGMENT_SLACK_BYTES <=
               segment_size &&
           writer->segment_messages < writer->segment_max_messages;
}

uint64_t writer_segment_size_for(size_t size_bound)
{
    return ((size_bound + SEGMENT_SLACK_BYTES) / BLOCK_BYTES + 2) * BLOCK_BYTES;
}

bool writer_has_room(const struct writer *writer, size_t size_bound)
{
    if (fits(writer, size_bound, writer->segment->size))
        return true;
    const struct segment *next = catalog_find_segment(writer->catalog, writer->segment->number + 1);
    return next && next->size >= writer_segment_size_for(size_bound);
}

bool writer_is_half_full(const struct writer *writer)
{
    return writer->offset > writer->segment->size / 2 ||
           writer->segment_messages > writer->segment_max_messages / 2;
}

static void move_on(struct writer *writer)
{
    end_stretch(writer);
    writer_close_batch(writer);
    writer->segment->is_sealed = true;
    enter_segment(writer, writer_next_segment(writer));
}

/* As a replay would leave it: what no index of the leader's describes is scanned. */
static void leave_followed_segment(struct writer *writer)
{
    segment_end_stretch(writer->segment, writer->offset, 0);
    writer->segment->is_sealed = true;
    enter_segment(writer, writer_next_segment(writer));
}

struct segment *writer_follow(struct writer *writer, const struct log_batch *batch)
{
    if (batch->start != writer->end)
        leave_followed_segment(writer);
    writer->segment->leader_size = batch->segment_size_bytes;
    open_batch(writer);
    writer->open->bytes.size = 0;
    put_bytes(&writer->open->bytes, batch->bytes);
    writer->open->is_marker = batch_is_marker(batch->bytes);
    writer_close_batch(writer);
    writer_want_sync(writer);
    return writer->segment;
}

void writer_lead(struct writer *writer, uint64_t epoch, struct log_tap *tap)
{
    leave_followed_segment(writer);
    writer->follows = false;
    writer->epoch = epoch;
    writer->tap = tap;
}

void writer_seal_segment(struct writer *writer)
{
    move_on(writer);
    writer_add_marker(writer);
}

/* What is too large for the next segment too goes there all the same, and that file grows. */
static void make_room(struct writer *writer, size_t size_bound)
{
    uint64_t size = writer->segment->size;
    if (!fits(writer, size_bound, size > 0 ? size : writer->layout->segment_size_bytes)) {
        move_on(writer);
        open_batch(writer);
        return;
    }
    uint64_t unindexed_bytes = next_offset(writer) - writer->segment->indexed_end;
    if (unindexed_bytes >= STRETCH_TARGET_BYTES || writer->index.lanes.count >= STRETCH_LANES_MAX ||
        writer->index.size_bound >= INDEX_TARGET_BYTES + unindexed_bytes / 2)
        end_stretch(writer);
    if (writer->open && writer->open->bytes.size + size_bound > BATCH_TARGET_BYTES) {
        writer_close_batch(writer);
        /* This one will fill too. Growing by steps would leave the heap full of holes. */
        open_batch(writer);
        buffer_reserve(&writer->open->bytes, BATCH_TARGET_BYTES + SEGMENT_SLACK_BYTES);
    }
}

struct buffer *writer_begin_record(struct writer *writer, enum record_type type, size_t size_bound)
{
    if (writer->group_depth == 0)
        make_room(writer, size_bound);
    return start_record(writer, type);
}

void writer_begin_group(struct writer *writer, size_t size_bound)
{
    if (writer->group_depth == 0)
        make_room(writer, size_bound);
    writer->group_depth++;
}

void writer_end_group(struct writer *writer)
{
    assert(writer->group_depth > 0);
    writer->group_depth--;
}
