#include "store/locks.h"

#include <errno.h>

static bool lock_directory(struct disk *disk, const char *path, int *lock, struct error *error)
{
    *lock = disk->lock(disk, path);
    if (*lock == -EWOULDBLOCK)
        return error_set_code(error, EWOULDBLOCK, "%s is locked: another StoatMQ is using it",
                              path);
    return *lock >= 0 || error_set_errno(error, -*lock, "can't lock %s", path);
}

static bool take(struct store_locks *locks, const char *data_dir, const struct layout *layout,
                 bool creates, struct error *error)
{
    struct disk *disk = layout->segments.disk;
    const char *paths[] = {data_dir, layout->segments.path, layout->checkpoints.path};
    *locks = (struct store_locks){.disk = disk};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (creates && !directory_create(disk, paths[i], error))
            return false;
        if ((i > 0 && disk->is_same(disk, paths[i], paths[0])) ||
            (i > 1 && disk->is_same(disk, paths[i], paths[1])))
            continue;
        if (lock_directory(disk, paths[i], &locks->handles[locks->count], error))
            locks->count++;
        else if (creates || error->code != ENOENT)
            return false;
    }
    return true;
}

bool store_locks_take(struct store_locks *locks, const char *data_dir, const struct layout *layout,
                      struct error *error)
{
    return take(locks, data_dir, layout, true, error);
}

bool store_locks_take_existing(struct store_locks *locks, const char *data_dir,
                               const struct layout *layout, struct error *error)
{
    return take(locks, data_dir, layout, false, error);
}

void store_locks_release(struct store_locks *locks)
{
    while (locks->count > 0)
        locks->disk->close(locks->disk, locks->handles[--locks->count]);
}
