#include "support/sim_disk.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "support/unit.h"

enum {
    SECTOR_BYTES = 512,
    PAGE_SECTORS = 8,
    PAGE_BYTES = PAGE_SECTORS * SECTOR_BYTES,
};

static struct sim_disk *sim_of(struct disk *disk)
{
    return CONTAINER_OF(disk, struct sim_disk, disk);
}

static uint64_t roll(struct sim_disk *sim, uint64_t bound)
{
    return unit_random(&sim->seed, bound);
}

static void interleave(struct sim_disk *sim)
{
    if (sim->interleave)
        sim->interleave(sim);
}

/* Returns false once the power has failed. */
static bool take_step(struct sim_disk *sim)
{
    interleave(sim);
    if (sim->steps_left == 0)
        return false;
    sim->steps_left--;
    return true;
}

static bool has_fault(struct sim_disk *sim, enum sim_fault kind)
{
    bool strikes = sim->fault_odds[kind] > 0 && roll(sim, sim->fault_odds[kind]) == 0;
    sim->fault_counts[kind] += strikes;
    return strikes;
}

/* Files */

static uint64_t space_for(uint64_t size)
{
    return (size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static struct range sectors_of(uint64_t start, uint64_t end)
{
    return (struct range){start / SECTOR_BYTES, (end + SECTOR_BYTES - 1) / SECTOR_BYTES};
}

static void set_size(struct buffer *bytes, size_t size)
{
    if (size > bytes->size) {
        size_t missing = size - bytes->size;
        memset(buffer_extend(bytes, missing), 0, missing);
    }
    bytes->size = size;
}

/* As far as both reach. */
static void copy_sectors(struct buffer *to, const struct buffer *from, struct range sectors)
{
    size_t start = sectors.first * SECTOR_BYTES;
    size_t end = MIN(sectors.end * SECTOR_BYTES, MIN(to->size, from->size));
    if (start < end)
        memcpy(to->data + start, from->data + start, end - start);
}

static void move_sectors(struct buffer *to, const struct buffer *from, struct range_set *sectors)
{
    while (!range_set_is_empty(sectors))
        copy_sectors(to, from, ranges_pop_last(&sectors->ranges));
}

static void mark_dirty(struct sim_file *file, uint64_t start, uint64_t end)
{
    if (start < end) {
        range_set_add(&file->dirty, sectors_of(start, end));
        range_set_remove(&file->forgotten, sectors_of(start, end));
    }
}

static bool resize_file(struct sim_disk *sim, struct sim_file *file, uint64_t size)
{
    uint64_t held_bytes = space_for(file->bytes.size);
    if (space_for(size) > held_bytes + sim_disk_free_bytes(sim)) {
        sim->no_space_count++;
        return false;
    }
    sim->used_bytes = sim->used_bytes - held_bytes + space_for(size);
    mark_dirty(file, file->bytes.size, MIN(size, file->durable.size));
    set_size(&file->bytes, size);
    return true;
}

/* Leaves some of what is dirty on the disk. */
static void write_back_some(struct sim_disk *sim, struct sim_file *file)
{
    /* Out of 4. Mostly kept or mostly lost makes for whole batches, and holes between them. */
    uint64_t odds = roll(sim, 5);
    uint64_t grain = roll(sim, 2) ? 1 : PAGE_SECTORS;
    if (roll(sim, 4) < odds)
        set_size(&file->durable, file->bytes.size);
    for (size_t i = 0; i < ranges_count(&file->dirty.ranges); i++) {
        struct range dirty = *ranges_at(&file->dirty.ranges, i);
        for (uint64_t at = dirty.first; at < dirty.end; at += grain)
            if (roll(sim, 4) < odds)
                copy_sectors(&file->durable, &file->bytes,
                             (struct range){at, MIN(at + grain, dirty.end)});
    }
}

static void lose_unsynced(struct sim_disk *sim, struct sim_file *file)
{
    if (!range_set_is_empty(&file->dirty) || file->bytes.size != file->durable.size)
        write_back_some(sim, file);
    mark_dirty(file, file->bytes.size, file->durable.size);
    set_size(&file->bytes, file->durable.size);
    move_sectors(&file->bytes, &file->durable, &file->dirty);
    move_sectors(&file->bytes, &file->durable, &file->forgotten);
}

static struct sim_file *file_ref(struct sim_file *file)
{
    file->reference_count++;
    return file;
}

static void file_unref(struct sim_file *file)
{
    if (--file->reference_count > 0)
        return;
    buffer_free(&file->bytes);
    buffer_free(&file->durable);
    range_set_free(&file->dirty);
    range_set_free(&file->forgotten);
    free(file);
}

static void return_unused_space(struct sim_disk *sim, const struct sim_file *file)
{
    if (file->name_count + file->handle_count == 0)
        sim->used_bytes -= space_for(file->bytes.size);
}

/* Names */

static void add_name(struct sim_disk *sim, struct sim_names *names, const char *path,
                     struct sim_file *file)
{
    file->name_count += names == &sim->names;
    sim_names_push(names, (struct sim_name){memory_strdup(path), file_ref(file)});
}

static void drop_name_at(struct sim_disk *sim, struct sim_names *names, size_t index)
{
    struct sim_name name = *sim_names_at(names, index);
    sim_names_remove(names, index, 1);
    if (names == &sim->names) {
        name.file->name_count--;
        return_unused_space(sim, name.file);
    }
    free(name.path);
    file_unref(name.file);
}

static void drop_name(struct sim_disk *sim, struct sim_names *names, const char *path)
{
    for (size_t i = 0; path && i < sim_names_count(names); i++) {
        if (strcmp(sim_names_at(names, i)->path, path) == 0) {
            drop_name_at(sim, names, i);
            return;
        }
    }
}

static void clear_names(struct sim_disk *sim, struct sim_names *names)
{
    while (sim_names_count(names) > 0)
        drop_name_at(sim, names, 0);
    sim_names_free(names);
}

static void apply(struct sim_disk *sim, struct sim_names *names,
                  const struct sim_renaming *renaming)
{
    drop_name(sim, names, renaming->to);
    if (renaming->to)
        add_name(sim, names, renaming->to, renaming->file);
    drop_name(sim, names, renaming->from);
}

static int change_name(struct sim_disk *sim, const char *from, const char *to)
{
    if (from && !sim_disk_find(sim, from))
        return -ENOENT;
    if (!take_step(sim) || has_fault(sim, SIM_FAULT_DIRECTORY))
        return -EIO;
    /* Only now, because another thread may have come first. */
    struct sim_file *file = from ? sim_disk_find(sim, from) : sim_disk_find(sim, to);
    if (from && !file)
        return -ENOENT;
    if (!from && file)
        return 0;
    struct sim_renaming renaming = {from ? memory_strdup(from) : NULL,
                                    to ? memory_strdup(to) : NULL,
                                    file_ref(file ? file : memory_zalloc(sizeof *file))};
    apply(sim, &sim->names, &renaming);
    sim_renamings_push(&sim->unsynced, renaming);
    if (sim->on_renaming)
        sim->on_renaming(sim, &renaming);
    return 0;
}

static void end_renaming(struct sim_disk *sim, struct sim_renaming renaming, bool is_kept)
{
    if (is_kept)
        apply(sim, &sim->durable_names, &renaming);
    free(renaming.from);
    free(renaming.to);
    file_unref(renaming.file);
}

/* The rest of `path` if it lies in `directory`, or else NULL. */
static const char *name_in(const char *directory, const char *path)
{
    size_t size = strlen(directory);
    bool is_inside = strncmp(path, directory, size) == 0 && path[size] == '/';
    return is_inside && !strchr(path + size + 1, '/') ? path + size + 1 : NULL;
}

/* What the store calls */

static struct sim_file *file_of(struct disk *disk, int handle)
{
    const struct sim_handle *open = sim_handles_at(&sim_of(disk)->handles, (size_t)handle);
    assert(open->is_open && open->file);
    return open->file;
}

static int add_handle(struct sim_disk *sim, struct sim_file *file)
{
    size_t index = 0;
    while (index < sim_handles_count(&sim->handles) &&
           sim_handles_at(&sim->handles, index)->is_open)
        index++;
    if (index == sim_handles_count(&sim->handles))
        sim_handles_push(&sim->handles, (struct sim_handle){0});
    *sim_handles_at(&sim->handles, index) = (struct sim_handle){true, file};
    if (file)
        file_ref(file)->handle_count++;
    return (int)index;
}

static int sim_open(struct disk *disk, const char *path, enum disk_access access)
{
    struct sim_disk *sim = sim_of(disk);
    interleave(sim);
    if (!sim_disk_find(sim, path)) {
        int result = access == DISK_READ ? -ENOENT : change_name(sim, NULL, path);
        if (result < 0)
            return result;
    }
    return add_handle(sim, sim_disk_find(sim, path));
}

static int sim_lock(struct disk *disk, const char *path)
{
    struct sim_disk *sim = sim_of(disk);
    bool is_taken = sim->locked_path && strcmp(sim->locked_path, path) == 0;
    return is_taken ? -EWOULDBLOCK : add_handle(sim, NULL);
}

static void sim_close(struct disk *disk, int handle)
{
    struct sim_handle *open = sim_handles_at(&sim_of(disk)->handles, (size_t)handle);
    assert(open->is_open);
    open->is_open = false;
    if (open->file) {
        open->file->handle_count--;
        return_unused_space(sim_of(disk), open->file);
        file_unref(open->file);
    }
}

static int64_t sim_size(struct disk *disk, int handle)
{
    return (int64_t)file_of(disk, handle)->bytes.size;
}

static bool sim_is_nameless(struct disk *disk, int handle)
{
    return file_of(disk, handle)->name_count == 0;
}

static int64_t sim_read(struct disk *disk, int handle, void *destination, size_t size,
                        uint64_t offset)
{
    interleave(sim_of(disk));
    if (has_fault(sim_of(disk), SIM_FAULT_READ))
        return -EIO;
    const struct buffer *bytes = &file_of(disk, handle)->bytes;
    if (offset >= bytes->size)
        return 0;
    size = MIN(size, bytes->size - offset);
    memcpy(destination, bytes->data + offset, size);
    return (int64_t)size;
}

static int sim_write(struct disk *disk, int handle, struct slice data, uint64_t offset)
{
    struct sim_disk *sim = sim_of(disk);
    struct sim_file *file = file_of(disk, handle);
    if (!take_step(sim))
        return -EIO;
    bool fails =
        (sim->steps_left == 0 && sim->cuts_last_write_short) || has_fault(sim, SIM_FAULT_WRITE);
    if (fails)
        data.size = roll(sim, data.size / PAGE_BYTES + 1) * PAGE_BYTES;
    if (data.size > 0) {
        if (!resize_file(sim, file, MAX(file->bytes.size, offset + data.size)))
            return -ENOSPC;
        memcpy(file->bytes.data + offset, data.data, data.size);
        mark_dirty(file, offset, offset + data.size);
        sim->written_bytes += data.size;
    }
    return fails ? -EIO : 0;
}

static int sim_resize(struct disk *disk, int handle, uint64_t size)
{
    struct sim_disk *sim = sim_of(disk);
    struct sim_file *file = file_of(disk, handle);
    if (!take_step(sim) || has_fault(sim, SIM_FAULT_WRITE))
        return -EIO;
    if (size > file->bytes.size && sim->resize_errno)
        return -sim->resize_errno;
    return resize_file(sim, file, size) ? 0 : -ENOSPC;
}

static int sim_sync(struct disk *disk, int handle)
{
    struct sim_disk *sim = sim_of(disk);
    struct sim_file *file = file_of(disk, handle);
    sim->sync_count++;
    if (!take_step(sim))
        return -EIO;
    if (sim->sync_errno || has_fault(sim, SIM_FAULT_SYNC)) {
        /* As on Linux: trying again succeeds, and writes nothing. */
        write_back_some(sim, file);
        range_set_add_all(&file->forgotten, &file->dirty);
        range_set_free(&file->dirty);
        return sim->sync_errno ? -sim->sync_errno : -EIO;
    }
    set_size(&file->durable, file->bytes.size);
    move_sectors(&file->durable, &file->bytes, &file->dirty);
    return 0;
}

static int sim_rename(struct disk *disk, const char *from, const char *to)
{
    return change_name(sim_of(disk), from, to);
}

static int sim_remove(struct disk *disk, const char *path)
{
    return change_name(sim_of(disk), path, NULL);
}

static int sim_make_directory(struct disk *disk, const char *path)
{
    (void)disk, (void)path;
    return -EEXIST;
}

static int sim_sync_directory(struct disk *disk, const char *path)
{
    struct sim_disk *sim = sim_of(disk);
    if (!take_step(sim) || has_fault(sim, SIM_FAULT_DIRECTORY))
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
    if (has_fault(sim_of(disk), SIM_FAULT_DIRECTORY))
        return -EIO;
    const struct sim_names *all = &sim_of(disk)->names;
    for (size_t i = 0; i < sim_names_count(all); i++) {
        const char *name = name_in(directory, sim_names_at(all, i)->path);
        if (name)
            put_bytes(names, slice_of(name, strlen(name) + 1));
    }
    return 0;
}

static uint64_t sim_birth(struct disk *disk, const char *path)
{
    (void)disk, (void)path;
    return 0;
}

static bool sim_is_same(struct disk *disk, const char *path, const char *other)
{
    (void)disk;
    return strcmp(path, other) == 0;
}

static int64_t sim_free_space(struct disk *disk, const char *directory)
{
    (void)directory;
    return sim_of(disk)->resize_errno == ENOSPC ? 0 : (int64_t)sim_disk_free_bytes(sim_of(disk));
}

/* What tests call */

void sim_disk_init(struct sim_disk *sim, uint64_t seed)
{
    *sim = (struct sim_disk){
        .disk = {sim_open, sim_lock, sim_close, sim_size, sim_is_nameless, sim_read, sim_write,
                 sim_resize, sim_sync, sim_rename, sim_remove, sim_make_directory,
                 sim_sync_directory, sim_list, sim_is_same, sim_birth, sim_free_space},
        .seed = seed,
        .steps_left = -1,
        .capacity_bytes = INT64_MAX / 2,
    };
}

void sim_disk_reboot(struct sim_disk *sim)
{
    for (size_t i = 0; i < sim_handles_count(&sim->handles); i++)
        if (sim_handles_at(&sim->handles, i)->is_open)
            sim_close(&sim->disk, (int)i);
    while (sim_renamings_count(&sim->unsynced) > 0)
        end_renaming(sim, sim_renamings_pop_first(&sim->unsynced), roll(sim, 2));
    clear_names(sim, &sim->names);
    for (size_t i = 0; i < sim_names_count(&sim->durable_names); i++) {
        const struct sim_name *name = sim_names_at(&sim->durable_names, i);
        if (name->file->name_count == 0) {
            lose_unsynced(sim, name->file);
            sim->used_bytes += space_for(name->file->bytes.size);
        }
        add_name(sim, &sim->names, name->path, name->file);
    }
    /* Space that comes back to a file can't also be someone else's. */
    sim->outside_bytes =
        MIN(sim->outside_bytes, sim->capacity_bytes - MIN(sim->capacity_bytes, sim->used_bytes));
    sim->steps_left = -1;
}

void sim_disk_free(struct sim_disk *sim)
{
    while (sim_renamings_count(&sim->unsynced) > 0)
        end_renaming(sim, sim_renamings_pop_first(&sim->unsynced), false);
    clear_names(sim, &sim->durable_names);
    sim_disk_reboot(sim);
    sim_renamings_free(&sim->unsynced);
    sim_handles_free(&sim->handles);
}

bool sim_disk_evict(struct sim_disk *sim)
{
    bool has_lost = false;
    for (size_t i = 0; i < sim_names_count(&sim->names); i++) {
        struct sim_file *file = sim_names_at(&sim->names, i)->file;
        if (range_set_is_empty(&file->forgotten))
            continue;
        has_lost = true;
        set_size(&file->durable, MAX(file->durable.size, file->bytes.size));
        move_sectors(&file->bytes, &file->durable, &file->forgotten);
    }
    return has_lost;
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

size_t sim_disk_open_count(const struct sim_disk *sim)
{
    size_t count = 0;
    for (size_t i = 0; i < sim_handles_count(&sim->handles); i++)
        count += sim_handles_at(&sim->handles, i)->is_open;
    return count;
}

uint64_t sim_disk_free_bytes(const struct sim_disk *sim)
{
    uint64_t taken_bytes = MIN(sim->capacity_bytes, sim->used_bytes + sim->outside_bytes);
    return (sim->capacity_bytes - taken_bytes) / PAGE_BYTES * PAGE_BYTES;
}
