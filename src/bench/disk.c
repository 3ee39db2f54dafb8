#include "bench/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/interrupt.h"
#include "bench/noise.h"

#define FILE_BYTES (256 * MIB)

/* Only time spent appending passes here: making the next file is not measured. */
struct disk_run {
    const struct bench_options *options;
    struct bench_report *report;
    struct buffer block;
    uint64_t warmed_ns;
};

static bool append(struct disk_run *run, int fd, struct error *error)
{
    uint64_t start_ns = bench_now_ns();
    for (struct reader rest = reader_of(buffer_slice(&run->block)); rest.left > 0;) {
        ssize_t size = write(fd, rest.next, rest.left);
        if (size < 0)
            return error_set_errno(error, errno, "cannot write");
        read_bytes(&rest, (size_t)size);
    }
    if (fdatasync(fd) != 0)
        return error_set_errno(error, errno, "cannot sync");

    uint64_t took_ns = bench_now_ns() - start_ns;
    if (run->warmed_ns < run->options->warmup_ns) {
        run->warmed_ns += took_ns;
    } else {
        run->report->counted++;
        run->report->measured_ns += took_ns;
        latencies_add(&run->report->latency_ns, took_ns);
    }
    return true;
}

static bool fill_file(struct disk_run *run, int fd, struct error *error)
{
    assert(run->block.size > 0);
    size_t blocks = MAX(FILE_BYTES / run->block.size, 1);
    if (run->options->count)
        blocks = MIN(blocks, run->options->count);
    int failure = posix_fallocate(fd, 0, (off_t)(blocks * run->block.size));
    if (failure || fsync(fd) != 0)
        return error_set_errno(error, failure ? failure : errno, "cannot preallocate");

    for (size_t i = 0; i < blocks && !bench_report_is_complete(run->report, run->options); i++) {
        if (!interrupt_check(error) || !append(run, fd, error))
            return false;
    }
    return true;
}

/* The file keeps its name while in use: some file systems skip work for one that has none. */
static bool use_new_file(struct disk_run *run, struct error *error)
{
    const char *directory = run->options->disk_directory;
    char *path = memory_format("%s/stoatmq-bench-XXXXXX", directory);
    int fd = mkostemp(path, O_CLOEXEC);
    bool ok = false;
    if (fd < 0) {
        error_format_errno(error, errno, "cannot create a file in %s", directory);
    } else {
        ok = fill_file(run, fd, error) || error_wrap(error, "%s", path);
        unlink(path);
        close(fd);
    }
    free(path);
    return ok;
}

bool bench_disk_run(const struct bench_options *options, struct bench_report *report,
                    struct error *error)
{
    struct disk_run run = {
        .options = options, .report = report, .block = bench_noise(options->size_bytes)};
    bool ok = true;
    while (ok && !bench_report_is_complete(report, options))
        ok = use_new_file(&run, error);
    buffer_free(&run.block);
    return ok;
}
