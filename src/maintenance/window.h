/* Reads a file through a moving window, and goes on past blocks that the disk can't read. */
#pragma once

#include "base/range_set.h"
#include "maintenance/progress.h"
#include "store/file.h"

struct window {
    struct file file;
    uint64_t file_size;
    struct range_set unreadable; /* offsets, which show as zeros */
    struct progress *progress;   /* may be NULL */
    uint64_t counted_end;
    uint64_t start;
    struct buffer bytes;
};

/* Needs window_close even if it fails. */
bool window_open(struct window *window, const struct directory *directory, uint64_t number,
                 struct progress *progress, struct error *error);
void window_close(struct window *window);
/* The bytes last until the next call. They are fewer than `size` only at the end of the file. */
struct slice window_view(struct window *window, uint64_t offset, size_t size);
