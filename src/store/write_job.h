/* The writing thread's part of the log: it checksums, writes and syncs batches. It syncs
 *
 *   before a segment's first batch     which names the end of the one before as synced
 *   before a marker                    which is there to say that all before it is
 *   before UNSYNCED_MAX_BYTES pile up  so that recovery knows how far a torn write can reach
 *   after the last batch               if the job `must_sync`
 */
#pragma once

#include "base/histogram.h"
#include "base/job.h"
#include "store/file.h"
#include "store/position.h"

struct batch {
    struct list link;
    struct buffer bytes;
    log_position start;
    uint64_t salt;
    struct file file;       /* open if this is the first batch of its segment */
    uint64_t file_size;     /* of its segment */
    uint64_t reused_bytes;  /* likewise */
    uint64_t promise_count; /* of the changes in it that someone may be told of */
    bool cuts_previous;     /* the segment before ends well short of its file */
    bool is_marker;
};

/* The writing thread's, while it is in flight. */
struct write_job {
    struct job job;
    struct list batches;
    bool must_sync;
    struct file file;
    uint64_t primed_end; /* the file's blocks before this offset have been written at some time */
    log_position written;
    log_position synced;
    struct histogram syncs; /* of all jobs so far */
    bool failed;
    struct error error;
};

/* For `job.run`. It blocks, and stops at the first failure. */
void write_job_run(struct job *base);
