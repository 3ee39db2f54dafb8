#include "store/segment.h"

#include <errno.h>
#include <stdlib.h>

#include "store/disposal.h"

static char *choose_path(const char *given, const char *data_dir, const char *name)
{
    return given && *given ? memory_strdup(given) : memory_format("%s/%s", data_dir, name);
}

void layout_init(struct layout *layout, struct disk *disk, const char *data_dir,
                 const char *log_dir, const char *meta_dir)
{
    *layout = (struct layout){
        .segments = {disk, choose_path(log_dir, data_dir, "wal"), ".log"},
        .checkpoints = {disk, choose_path(meta_dir, data_dir, "meta"), ".checkpoint"},
    };
}

void layout_free(struct layout *layout)
{
    free(layout->segments.path);
    free(layout->checkpoints.path);
}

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
    error_format(error, STORE_INCOMPLETE, "%s is missing", path);
    free(path);
    return false;
}

void segment_put_outline(struct buffer *out, const struct segment *segment)
{
    size_t start = record_begin(out, RECORD_SEGMENT);
    put_varint(out, segment->number);
    put_varint(out, stretches_count(&segment->stretches));
    for (size_t i = 0; i < stretches_count(&segment->stretches); i++) {
        put_varint(out, stretches_at(&segment->stretches, i)->end);
        put_varint(out, stretches_at(&segment->stretches, i)->index_size);
    }
    put_varint(out, segment->entered.places);
    put_varint(out, segment->entered.body_bytes);
    put_varint(out, segment->entered.record_bytes);
    put_varint(out, segment->entered.records);
    record_end(out, start);
}

void segment_read_outline(struct reader *fields, struct segment *segment)
{
    for (uint64_t left = read_varint(fields); left > 0 && !fields->failed; left--) {
        uint32_t end = (uint32_t)read_varint(fields);
        segment_end_stretch(segment, end, (uint32_t)read_varint(fields));
    }
    if (fields->left == 0)
        return;
    segment->entered.places = read_varint(fields);
    segment->entered.body_bytes = read_varint(fields);
    segment->entered.record_bytes = read_varint(fields);
    segment->entered.records = fields->left > 0 ? read_varint(fields) : segment->entered.places;
}

bool segment_file_open(const struct layout *layout, uint64_t number, enum disk_access access,
                       struct file *file, struct error *error)
{
    const struct directory *directory = &layout->segments;
    return file_open(file, directory->disk, directory_path_of(directory, number), access, error);
}

bool segment_file_create(const struct layout *layout, uint64_t number, uint64_t salt, uint64_t size,
                         struct file *file, struct error *error)
{
    const struct directory *directory = &layout->segments;
    struct buffer header = {0};
    file_header_put(&header, FILE_SEGMENT, &(struct file_header){layout->id, number, salt, 0});
    bool ok = file_open_spare(file, directory, error) && file_resize(file, size, error) &&
              file_write(file, 0, buffer_slice(&header), error) && file_sync(file, error) &&
              file_move(file, directory, directory_path_of(directory, number), error);
    buffer_free(&header);
    if (!ok) {
        file_close(file);
        /* A resize that fails may keep all that it got. */
        directory_discard(directory, directory_spare_path(directory));
    }
    return ok;
}

bool segment_file_grow(const struct layout *layout, uint64_t number, uint64_t size,
                       struct error *error)
{
    struct file file;
    uint64_t old_size;
    struct error ignored;
    bool is_open = segment_file_open(layout, number, DISK_WRITE, &file, error) &&
                   file_size(&file, &old_size, error);
    bool ok = is_open && (old_size >= size || file_resize(&file, size, error));
    if (is_open && !ok)
        file_resize(&file, old_size, &ignored);
    file_close(&file);
    return ok;
}

bool segment_file_retire(const struct layout *layout, uint64_t number, bool keeps,
                         struct error *error)
{
    const struct directory *directory = &layout->segments;
    struct disposal disposal = disposal_begin(layout, keeps ? directory_spare_path(directory)
                                                            : directory_path_of(directory, number));
    bool ok = (keeps ? directory_recycle : directory_remove)(directory, number, error);
    disposal_end(&disposal);
    return ok;
}

bool segments_lock(const struct layout *layout, int *lock, struct error *error)
{
    struct disk *disk = layout->segments.disk;
    char *path = directory_path_named(&layout->segments, BACKUP_LOCK_NAME);
    *lock = disk->lock(disk, path);
    bool ok =
        *lock >= 0 || *lock == -ENOENT || error_set_errno(error, -*lock, "can't lock %s", path);
    free(path);
    return ok;
}

void segments_unlock(const struct layout *layout, int lock)
{
    if (lock >= 0)
        layout->segments.disk->close(layout->segments.disk, lock);
}
