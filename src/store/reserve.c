#include "store/reserve.h"

#include "store/format.h"

static char *path_of(const struct directory *directory)
{
    return memory_format("%s/reserve%s.tmp", directory->path, directory->suffix);
}

static bool open_reserve(const struct directory *directory, struct file *file, uint64_t *size,
                         struct error *error)
{
    return file_open(file, directory->disk, path_of(directory), DISK_WRITE, error) &&
           file_size(file, size, error);
}

static void take_what_is_free(const struct directory *directory, const struct file *file,
                              uint64_t limit_bytes)
{
    struct error ignored;
    uint64_t size;
    uint64_t free_bytes = directory_free_bytes(directory) / BLOCK_BYTES * BLOCK_BYTES;
    if (file_size(file, &size, &ignored) && free_bytes > 0 && size < limit_bytes)
        file_resize(file, size + MIN(free_bytes, limit_bytes - size), &ignored);
}

bool reserve_fill(const struct directory *directory, uint64_t size_bytes, struct error *error)
{
    struct file file;
    uint64_t size;
    bool ok = open_reserve(directory, &file, &size, error) &&
              (size == size_bytes || file_resize(&file, size_bytes, error));
    if (!ok && file_is_open(&file))
        take_what_is_free(directory, &file, size_bytes);
    file_close(&file);
    return ok;
}

uint64_t reserve_size(const struct directory *directory)
{
    return directory_file_size(directory, path_of(directory));
}

bool reserve_draw(const struct directory *directory, const struct error *error, uint64_t size_bytes,
                  uint64_t kept_bytes)
{
    if (!error_is_lack_of_space(error) || reserve_size(directory) <= kept_bytes)
        return false;
    struct file file;
    struct error ignored;
    uint64_t size;
    bool ok = open_reserve(directory, &file, &size, &ignored) && size > kept_bytes &&
              file_resize(&file, size - MIN(size_bytes, size - kept_bytes), &ignored);
    file_close(&file);
    return ok;
}
