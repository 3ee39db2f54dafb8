#include "maintenance/window.h"

#include "store/format.h"

enum {
    WINDOW_BYTES = MIB
};

bool window_open(struct window *window, const struct directory *directory, uint64_t number,
                 struct progress *progress, struct error *error)
{
    *window = (struct window){.progress = progress};
    return file_open(&window->file, directory->disk, directory_path_of(directory, number),
                     DISK_READ, error) &&
           file_size(&window->file, &window->file_size, error);
}

void window_close(struct window *window)
{
    file_close(&window->file);
    range_set_free(&window->unreadable);
    buffer_free(&window->bytes);
}

static void fill_by_block(struct window *window, uint64_t end)
{
    struct buffer block = {0};
    struct error ignored;
    for (uint64_t at = window->start; at < end; at += BLOCK_BYTES) {
        struct range range = {at, MIN(at + BLOCK_BYTES, end)};
        size_t size = range.end - at;
        uint8_t *place = memset(buffer_extend(&window->bytes, size), 0, size);
        /* A failing disk takes seconds over each attempt. */
        if (!range_set_intersects(&window->unreadable, range) &&
            file_read(&window->file, at, size, &block, &ignored))
            slice_copy(place, buffer_slice(&block));
        else
            range_set_add(&window->unreadable, range);
    }
    buffer_free(&block);
}

static void move(struct window *window, uint64_t offset, size_t size)
{
    /* The first look at a file is often the only one. */
    size_t least = window->bytes.capacity > 0 ? WINDOW_BYTES : 2 * BLOCK_BYTES;
    window->start = offset / BLOCK_BYTES * BLOCK_BYTES;
    uint64_t end = MAX(roundup(offset + size, BLOCK_BYTES), window->start + least);
    end = MIN(end, window->file_size);
    struct error ignored;
    if (!file_read(&window->file, window->start, end - window->start, &window->bytes, &ignored))
        fill_by_block(window, end);
    else if (window->start + window->bytes.size < end)
        window->file_size = window->start + window->bytes.size; /* a running broker has cut it */

    if (window->progress && end > window->counted_end)
        progress_advance(window->progress, end - MAX(window->counted_end, window->start));
    window->counted_end = MAX(window->counted_end, end);
}

struct slice window_view(struct window *window, uint64_t offset, size_t size)
{
    if (offset < window->file_size &&
        (offset < window->start ||
         MIN(offset + size, window->file_size) > window->start + window->bytes.size))
        move(window, offset, size);
    if (offset >= window->file_size)
        return (struct slice){0};
    return slice_of(window->bytes.data + (offset - window->start),
                    MIN(size, window->file_size - offset));
}
