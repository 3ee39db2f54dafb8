#include "store/write_job.h"

#include <stdlib.h>

#include "base/clock.h"
#include "store/format.h"

enum {
    /* Up to this size, writing a batch's blocks twice costs less than it saves. */
    PRIMING_BATCH_MAX_BYTES = 32 * KIB,
    PRIMING_BYTES = 256 * KIB,
};

static bool sync_written(struct write_job *job)
{
    if (job->synced >= job->written)
        return true;
    uint64_t start_ns = clock_now_ns();
    if (!file_sync(&job->file, &job->error))
        return false;
    histogram_add(&job->syncs, clock_now_ns() - start_ns);
    job->synced = job->written;
    return true;
}

/* A block's first write changes the file's metadata, which about doubles the time of a small sync.
 * Zeros past the `last` batch pay that once for many. */
static void prime_next_blocks(struct write_job *job, const struct batch *last)
{
    uint64_t start = position_offset(job->written);
    if (!job->must_sync || last->is_marker || last->bytes.size > PRIMING_BATCH_MAX_BYTES ||
        start + last->bytes.size <= job->primed_end)
        return;
    job->primed_end = MIN(start + PRIMING_BYTES, last->file_size / BLOCK_BYTES * BLOCK_BYTES);
    size_t size = job->primed_end - start;
    if (size == 0)
        return;
    void *zeros = memory_zalloc(size);
    struct error ignored; /* nothing depends on them */
    file_write(&job->file, start, slice_of(zeros, size), &ignored);
    free(zeros);
}

static bool write_batch(struct write_job *job, struct batch *batch)
{
    bool starts_segment = file_is_open(&batch->file);
    uint32_t offset = position_offset(batch->start);
    log_position end = batch->start + batch->bytes.size;
    log_position unsynced_start =
        MAX(job->synced, position_of(position_segment(batch->start), BLOCK_BYTES));
    bool sync_first =
        starts_segment || batch->is_marker || end - unsynced_start > UNSYNCED_MAX_BYTES;
    if (sync_first && !sync_written(job))
        return false;
    if (starts_segment) {
        struct error ignored; /* it would only have given space back */
        if (batch->cuts_previous && file_is_open(&job->file))
            file_resize(&job->file, position_offset(job->written), &ignored);
        file_close(&job->file);
        job->file = batch->file;
        job->primed_end = batch->reused_bytes;
        batch->file = (struct file){0};
    }

    batch_seal(&batch->bytes, offset, batch->salt, job->synced);
    if (!file_write(&job->file, offset, buffer_slice(&batch->bytes), &job->error))
        return false;
    job->written = end;
    return true;
}

void write_job_run(struct job *base)
{
    struct write_job *job = CONTAINER_OF(base, struct write_job, job);
    struct batch *batch = NULL;
    list_for_each(link, &job->batches) {
        batch = CONTAINER_OF(link, struct batch, link);
        if (!write_batch(job, batch)) {
            job->failed = true;
            return;
        }
    }
    if (batch)
        prime_next_blocks(job, batch);
    job->failed = job->must_sync && !sync_written(job);
}
