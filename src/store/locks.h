/* One process at a time for a store's directories, wherever each of them lies. */
#pragma once

#include "store/segment.h"

struct store_locks {
    struct disk *disk;
    int handles[3];
    size_t count;
};

/* Creates those that are missing. Needs store_locks_release even if it fails. */
bool store_locks_take(struct store_locks *locks, const char *data_dir, const struct layout *layout,
                      struct error *error);
/* The same, but it passes over those that are missing. Fails with EWOULDBLOCK if one is locked. */
bool store_locks_take_existing(struct store_locks *locks, const char *data_dir,
                               const struct layout *layout, struct error *error);
void store_locks_release(struct store_locks *locks);
