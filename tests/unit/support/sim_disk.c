#include "support/sim_disk.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "support/unit.h"

enum {
    SECTOR_BYTES = 512
};

static struct sim_disk *sim_of(struct disk *disk)
{
    return CONTAINER_OF(disk, struct sim_disk, disk);
}

static bool has_power(struct sim_disk *sim)
{
    if (sim->steps_left == 0)
        return false;
    sim->steps_left--;
    return true;
}

static struct sim_file *file_of(struct disk *disk, int handle)
{
    return *sim_files_at(&sim_of(disk)->files, (size_t)handle);
}

static void set_size(struct buffer *bytes, size_t size)
{
    size_t missing = size - MIN(size, bytes->size);
    memset(buffer_extend(bytes, missing), 0, missing);
    bytes->size = size;
}

static void copy_bytes(struct buffer *to, const struct buffer *from)
{
    to->size = 0;
    put_bytes(to, buffer_slice(from));
}

static void drop_name(struct sim_names *names, const char *path)
{
    for (size_t i = 0; path && i < sim_names_count(names); i++) {
        if (strcmp(sim_names_at(names, i)->path, path) == 0) {
            free(sim_names_at(names, i)->path);
            sim_names_remove(names, i, 1);
            return;
        }
    }
}

static void apply(struct sim_names *names, const struct sim_renaming *renaming)
{
    drop_name(names, renaming->from);
    drop_name(names, renaming->to);
    if (renaming->to)
        sim_names_push(names, (struct sim_name){memory_strdup(renaming->to), renaming->file});
}

static int change_name(struct sim_disk *sim, const char *from, const char *to,
                       struct sim_file *file)
{
    if (!file)
        return -ENOENT;
    if (!has_power(sim))
        return -EIO;
    struct sim_renaming renaming = {from ? memory_strdup(from) : NULL,
                                    to ? memory_strdup(to) : NULL, file};
    apply(&sim->names, &renaming);
    sim_renamings_push(&sim->unsynced, renaming);
    return 0;
}

struct sim_file *sim_disk_find(const struct sim_disk *sim, const char *path)
{
    for (size_t i = 0; i < sim_names_count(&sim->names); i++)
        if (strcmp(sim_names_at(&sim->names, i)->path, path) == 0)
            return sim_names_at(&sim->names, i)->file;
    return NULL;
}

size_t sim_disk_count(const struct sim_disk *sim, const char *name_part)
{
    size_t count = 0;
    for (size_t i = 0; i < sim_names_count(&sim->names); i++)
        count += strstr(sim_names_at(&sim->names, i)->path, name_part) != NULL;
    return count;
}

static int sim_open(struct disk *disk, const char *path, enum disk_access access)
{
    struct sim_disk *sim = sim_of(disk);
    struct sim_file *file = sim_disk_find(sim, path);
    if (!file && access == DISK_READ)
        return -ENOENT;
    if (!file) {
        file = memory_zalloc(sizeof *file);
        sim_files_push(&sim->files, file);
        int result = change_name(sim, NULL, path, file);
        if (result < 0)
            return result;
    }
    int handle = (int)sim_files_count(&sim->files) - 1;
    while (file_of(disk, handle) != file)
        handle--;
    return handle;
}

static int sim_lock(struct disk *disk, const char *path)
{
    (void)disk, (void)path;
    return 0;
}

static int sim_make_directory(struct disk *disk, const char *path)
{
    (void)disk, (void)path;
    return -EEXIST;
}

static void sim_close(struct disk *disk, int handle)
{
    (void)disk, (void)handle;
}

static int64_t sim_size(struct disk *disk, int handle)
{
    return (int64_t)file_of(disk, handle)->bytes.size;
}

static int64_t sim_read(struct disk *disk, int handle, void *destination, size_t size,
                        uint64_t offset)
{
    const struct buffer *bytes = &file_of(disk, handle)->bytes;
    if (offset >= bytes->size)
        return 0;
    size = MIN(size, bytes->size - offset);
    memcpy(destination, bytes->data + offset, size);
    return (int64_t)size;
}

static int sim_write(struct disk *disk, int handle, struct slice data, uint64_t offset)
{
    if (!has_power(sim_of(disk)))
        return -EIO;
    struct buffer *bytes = &file_of(disk, handle)->bytes;
    set_size(bytes, MAX(bytes->size, offset + data.size));
    slice_copy_to(&(uint8_t *){bytes->data + offset}, data);
    return 0;
}

static int sim_resize(struct disk *disk, int handle, uint64_t size)
{
    struct buffer *bytes = &file_of(disk, handle)->bytes;
    if (!has_power(sim_of(disk)))
        return -EIO;
    if (size > bytes->size && sim_of(disk)->resize_errno)
        return -sim_of(disk)->resize_errno;
    set_size(bytes, size);
    return 0;
}

static int sim_sync(struct disk *disk, int handle)
{
    struct sim_disk *sim = sim_of(disk);
    sim->sync_count++;
    if (!has_power(sim))
        return -EIO;
    if (!sim->sync_errno)
        copy_bytes(&file_of(disk, handle)->durable, &file_of(disk, handle)->bytes);
    return -sim->sync_errno;
}

static int sim_rename(struct disk *disk, const char *from, const char *to)
{
    return change_name(sim_of(disk), from, to, sim_disk_find(sim_of(disk), from));
}

static int sim_remove(struct disk *disk, const char *path)
{
    return change_name(sim_of(disk), path, NULL, sim_disk_find(sim_of(disk), path));
}

/* The rest of `path` if it lies in `directory`, or else NULL. */
static const char *name_in(const char *directory, const char *path)
{
    size_t size = strlen(directory);
    bool is_inside = strncmp(path, directory, size) == 0 && path[size] == '/';
    return is_inside && !strchr(path + size + 1, '/') ? path + size + 1 : NULL;
}

static void end_renaming(struct sim_disk *sim, struct sim_renaming renaming, bool is_kept)
{
    if (is_kept)
        apply(&sim->durable_names, &renaming);
    free(renaming.from);
    free(renaming.to);
}

static int sim_sync_directory(struct disk *disk, const char *path)
{
    struct sim_disk *sim = sim_of(disk);
    if (!has_power(sim))
        return -EIO;
    for (size_t left = sim_renamings_count(&sim->unsynced); left > 0; left--) {
        struct sim_renaming renaming = sim_renamings_pop_first(&sim->unsynced);
        if (name_in(path, renaming.to ? renaming.to : renaming.from))
            end_renaming(sim, renaming, true);
        else
            sim_renamings_push(&sim->unsynced, renaming);
    }
    return 0;
}

static int sim_list(struct disk *disk, const char *directory, struct buffer *names)
{
    const struct sim_names *all = &sim_of(disk)->names;
    for (size_t i = 0; i < sim_names_count(all); i++) {
        const char *name = name_in(directory, sim_names_at(all, i)->path);
        if (name)
            put_bytes(names, slice_of(name, strlen(name) + 1));
    }
    return 0;
}

static int64_t sim_free_space(struct disk *disk, const char *directory)
{
    (void)directory;
    return sim_of(disk)->resize_errno == ENOSPC ? 0 : INT64_MAX / 2;
}

void sim_disk_init(struct sim_disk *sim, uint64_t seed)
{
    *sim = (struct sim_disk){
        .disk = {sim_open, sim_lock, sim_close, sim_size, sim_read, sim_write, sim_resize, sim_sync,
                 sim_rename, sim_remove, sim_make_directory, sim_sync_directory, sim_list,
                 sim_free_space},
        .seed = seed,
        .steps_left = -1,
    };
}

static void lose_unsynced(struct sim_disk *sim, struct sim_file *file)
{
    /* Out of 4. Mostly kept or mostly lost makes for whole batches, and holes between them. */
    uint64_t odds = unit_random(&sim->seed, 5);
    size_t grain = unit_random(&sim->seed, 2) ? SECTOR_BYTES : 8 * SECTOR_BYTES;
    if (unit_random(&sim->seed, 4) < odds)
        set_size(&file->durable, file->bytes.size);
    size_t size = MIN(file->bytes.size, file->durable.size);
    for (size_t at = 0; at < size; at += grain)
        if (unit_random(&sim->seed, 4) < odds)
            memcpy(file->durable.data + at, file->bytes.data + at, MIN(grain, size - at));
    copy_bytes(&file->bytes, &file->durable);
}

static void clear_names(struct sim_names *names)
{
    while (sim_names_count(names) > 0)
        free(sim_names_pop_last(names).path);
    sim_names_free(names);
}

static bool has_name(const struct sim_disk *sim, const struct sim_file *file)
{
    for (size_t i = 0; i < sim_names_count(&sim->names); i++)
        if (sim_names_at(&sim->names, i)->file == file)
            return true;
    return false;
}

void sim_disk_reboot(struct sim_disk *sim)
{
    while (sim_renamings_count(&sim->unsynced) > 0)
        end_renaming(sim, sim_renamings_pop_first(&sim->unsynced), unit_random(&sim->seed, 2));
    clear_names(&sim->names);
    for (size_t i = 0; i < sim_names_count(&sim->durable_names); i++) {
        const struct sim_name *name = sim_names_at(&sim->durable_names, i);
        sim_names_push(&sim->names, (struct sim_name){memory_strdup(name->path), name->file});
    }
    for (size_t left = sim_files_count(&sim->files); left > 0; left--) {
        struct sim_file *file = sim_files_pop_first(&sim->files);
        if (has_name(sim, file)) {
            lose_unsynced(sim, file);
            sim_files_push(&sim->files, file);
        } else {
            buffer_free(&file->bytes);
            buffer_free(&file->durable);
            free(file);
        }
    }
    sim->steps_left = -1;
}

void sim_disk_free(struct sim_disk *sim)
{
    while (sim_renamings_count(&sim->unsynced) > 0)
        end_renaming(sim, sim_renamings_pop_first(&sim->unsynced), false);
    clear_names(&sim->durable_names);
    sim_disk_reboot(sim);
    sim_renamings_free(&sim->unsynced);
    sim_files_free(&sim->files);
}
