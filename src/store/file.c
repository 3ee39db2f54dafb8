#include "store/file.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/sort.h"

enum {
    NAME_DIGITS = 10,
    /* A larger size may come from the file itself, so it is held against what is there. */
    TRUSTED_READ_MAX_BYTES = MIB,
};

static bool check(int64_t result, const char *action, const char *path, struct error *error)
{
    return result >= 0 || error_set_errno(error, (int)-result, "can't %s %s", action, path);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the path */
bool directory_create(struct disk *disk, const char *path, struct error *error)
{
    char *copy = memory_strdup(path);
    const char *parent = dirname(copy);
    bool ok = true;
    int result = disk->make_directory(disk, path);
    if (result == -ENOENT && strcmp(parent, path) != 0) {
        ok = directory_create(disk, parent, error);
        result = disk->make_directory(disk, path);
    }
    if (ok && result != -EEXIST)
        ok = check(result, "create", path, error) &&
             check(disk->sync_directory(disk, parent), "sync", parent, error);
    free(copy);
    return ok;
}

bool directory_sync(const struct directory *directory, struct error *error)
{
    struct disk *disk = directory->disk;
    return check(disk->sync_directory(disk, directory->path), "sync", directory->path, error);
}

bool directory_list(const struct directory *directory, struct numbers *numbers, struct error *error)
{
    struct buffer names = {0};
    int result = directory->disk->list(directory->disk, directory->path, &names);
    for (size_t at = 0; at < names.size;) {
        const char *name = (const char *)names.data + at;
        size_t digits = strspn(name, "0123456789");
        if (digits >= NAME_DIGITS && strcmp(name + digits, directory->suffix) == 0)
            numbers_push(numbers, strtoull(name, NULL, 10));
        at += strlen(name) + 1;
    }
    buffer_free(&names);
    sort_by_number(numbers_first(numbers), numbers_count(numbers), sizeof(uint64_t));
    return check(result, "list", directory->path, error);
}

char *directory_path_of(const struct directory *directory, uint64_t number)
{
    return memory_format("%s/%0*" PRIu64 "%s", directory->path, NAME_DIGITS, number,
                         directory->suffix);
}

char *directory_spare_path(const struct directory *directory)
{
    return memory_format("%s/spare%s.tmp", directory->path, directory->suffix);
}

char *directory_path_named(const struct directory *directory, const char *name)
{
    return memory_format("%s/%s", directory->path, name);
}

bool directory_discard(const struct directory *directory, char *path)
{
    int result = directory->disk->remove(directory->disk, path);
    free(path);
    return result == 0;
}

uint64_t directory_file_size(const struct directory *directory, char *path)
{
    struct file file;
    struct error ignored;
    uint64_t size;
    bool ok = file_open(&file, directory->disk, path, DISK_READ, &ignored) &&
              file_size(&file, &size, &ignored);
    file_close(&file);
    return ok ? size : 0;
}

bool directory_recycle(const struct directory *directory, uint64_t number, struct error *error)
{
    char *path = directory_path_of(directory, number);
    char *spare = directory_spare_path(directory);
    bool ok = check(directory->disk->rename(directory->disk, path, spare), "rename", path, error);
    free(spare);
    free(path);
    return ok;
}

uint64_t directory_free_bytes(const struct directory *directory)
{
    int64_t result = directory->disk->free_space(directory->disk, directory->path);
    return result < 0 ? UINT64_MAX : (uint64_t)result;
}

bool error_is_lack_of_space(const struct error *error)
{
    return error->code == ENOSPC || error->code == EDQUOT;
}

bool directory_remove(const struct directory *directory, uint64_t number, struct error *error)
{
    char *path = directory_path_of(directory, number);
    bool ok = check(directory->disk->remove(directory->disk, path), "remove", path, error);
    free(path);
    return ok;
}

bool directory_move(const struct directory *from, const struct directory *to, uint64_t number,
                    struct error *error)
{
    char *old_path = directory_path_of(from, number);
    char *new_path = directory_path_of(to, number);
    int result = from->disk->rename(from->disk, old_path, new_path);
    bool ok = check(result, "rename", old_path, error);
    free(old_path);
    free(new_path);
    return ok;
}

bool directory_move_all(const struct directory *from, const struct directory *to,
                        struct error *error)
{
    struct numbers numbers = {0};
    bool ok = directory_list(from, &numbers, error);
    for (size_t i = 0; ok && i < numbers_count(&numbers); i++)
        ok = directory_move(from, to, *numbers_at(&numbers, i), error);
    numbers_free(&numbers);
    return ok && directory_sync(to, error);
}

bool file_open(struct file *file, struct disk *disk, char *path, enum disk_access access,
               struct error *error)
{
    int handle = disk->open(disk, path, access);
    if (!check(handle, access == DISK_WRITE ? "write to" : "open", path, error)) {
        free(path);
        *file = (struct file){0};
        return false;
    }
    *file = (struct file){disk, handle, path};
    return true;
}

/* One that exists may be a retired segment, whose old name the disk must have lost first. */
bool file_open_spare(struct file *file, const struct directory *directory, struct error *error)
{
    uint64_t size;
    return file_open(file, directory->disk, directory_spare_path(directory), DISK_WRITE, error) &&
           file_size(file, &size, error) && (size == 0 || directory_sync(directory, error));
}

void file_close(struct file *file)
{
    if (file_is_open(file))
        file->disk->close(file->disk, file->handle);
    free(file->path);
    *file = (struct file){0};
}

bool file_size(const struct file *file, uint64_t *size, struct error *error)
{
    int64_t result = file->disk->size(file->disk, file->handle);
    *size = (uint64_t)result;
    return check(result, "examine", file->path, error);
}

bool file_is_nameless(const struct file *file)
{
    return file->disk->is_nameless(file->disk, file->handle);
}

bool file_read(const struct file *file, uint64_t offset, size_t size, struct buffer *bytes,
               struct error *error)
{
    bytes->size = 0;
    if (size > TRUSTED_READ_MAX_BYTES) {
        uint64_t end;
        if (!file_size(file, &end, error))
            return false;
        size = MIN(size, end - MIN(offset, end));
    }
    int64_t count =
        file->disk->read(file->disk, file->handle, buffer_reserve(bytes, size), size, offset);
    if (count < 0)
        return error_set_errno(error, (int)-count, "can't read %s at offset %" PRIu64, file->path,
                               offset);
    bytes->size = (size_t)count;
    return true;
}

bool file_write(const struct file *file, uint64_t offset, struct slice bytes, struct error *error)
{
    return check(file->disk->write(file->disk, file->handle, bytes, offset), "write to", file->path,
                 error);
}

bool file_resize(const struct file *file, uint64_t size, struct error *error)
{
    return check(file->disk->resize(file->disk, file->handle, size), "resize", file->path, error);
}

bool file_sync(const struct file *file, struct error *error)
{
    return check(file->disk->sync(file->disk, file->handle), "sync", file->path, error);
}

bool file_rename(struct file *file, char *path, struct error *error)
{
    bool ok = check(file->disk->rename(file->disk, file->path, path), "rename", file->path, error);
    free(file->path);
    file->path = path;
    return ok;
}

bool file_move(struct file *file, const struct directory *directory, char *path,
               struct error *error)
{
    return file_rename(file, path, error) && directory_sync(directory, error);
}

bool file_create_whole(const struct directory *directory, char *path, struct slice bytes,
                       struct error *error)
{
    struct file file;
    bool ok = file_open_spare(&file, directory, error) && file_resize(&file, bytes.size, error) &&
              file_write(&file, 0, bytes, error) && file_sync(&file, error);
    if (ok)
        ok = file_move(&file, directory, path, error);
    else
        free(path);
    file_close(&file);
    if (!ok)
        directory_discard(directory, directory_spare_path(directory));
    return ok;
}
