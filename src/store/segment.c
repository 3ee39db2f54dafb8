#include "store/segment.h"

#include <stdlib.h>

struct segment *segment_new(uint64_t number, uint64_t salt)
{
    struct segment *segment = memory_alloc(sizeof *segment);
    *segment = (struct segment){.number = number, .salt = salt, .indexed_end = BLOCK_BYTES};
    return segment;
}

void segment_free(struct segment *segment)
{
    file_close(&segment->file);
    stretches_free(&segment->stretches);
    free(segment);
}

void segment_end_stretch(struct segment *segment, uint32_t end, uint32_t index_size)
{
    if (end > segment->indexed_end)
        stretches_push(&segment->stretches,
                       (struct stretch){segment->indexed_end, end, index_size});
    segment->indexed_end = end + index_size;
}

bool segment_report_missing(const struct layout *layout, uint64_t number, struct error *error)
{
    char *path = directory_path_of(&layout->segments, number);
    error_format(error, 0, "%s is missing", path);
    free(path);
    return false;
}

bool segment_file_open(const struct layout *layout, uint64_t number, enum disk_access access,
                       struct file *file, struct error *error)
{
    const struct directory *directory = &layout->segments;
    return file_open(file, directory->disk, directory_path_of(directory, number), access, error);
}

bool segment_file_create(const struct layout *layout, uint64_t number, uint64_t salt,
                         struct file *file, struct error *error)
{
    const struct directory *directory = &layout->segments;
    struct buffer header = {0};
    file_header_put(&header, FILE_SEGMENT, &(struct file_header){layout->id, number, salt});
    bool ok =
        file_open(file, directory->disk, directory_spare_path(directory), DISK_WRITE, error) &&
        file_resize(file, layout->segment_size_bytes, error) &&
        file_write(file, 0, buffer_slice(&header), error) && file_sync(file, error) &&
        file_move(file, directory, directory_path_of(directory, number), error);
    buffer_free(&header);
    if (!ok)
        file_close(file);
    return ok;
}

bool segment_file_retire(const struct layout *layout, uint64_t number, struct error *error)
{
    const struct directory *directory = &layout->segments;
    struct file file;
    uint64_t size;
    bool ok = segment_file_open(layout, number, DISK_READ, &file, error) &&
              file_size(&file, &size, error);
    if (ok && size >= layout->segment_size_bytes)
        ok = file_move(&file, directory, directory_spare_path(directory), error);
    else if (ok)
        ok = directory_remove(directory, number, error);
    file_close(&file);
    return ok;
}
