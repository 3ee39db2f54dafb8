/* A disk in memory that can lose power. What was not synced is then kept, lost or torn at random,
 * sector by sector, and so is each change to a directory that was not synced. */
#pragma once

#include "base/deque.h"
#include "store/disk.h"

struct sim_file {
    struct buffer bytes;
    struct buffer durable;
};

struct sim_name {
    char *path;
    struct sim_file *file;
};

/* Either side may be NULL: a creation has no `from`, and a removal no `to`. */
struct sim_renaming {
    char *from;
    char *to;
    struct sim_file *file;
};

DEFINE_DEQUE(sim_files, struct sim_file *);
DEFINE_DEQUE(sim_names, struct sim_name);
DEFINE_DEQUE(sim_renamings, struct sim_renaming);

struct sim_disk {
    struct disk disk;
    uint64_t seed;
    struct sim_files files; /* a handle is an index */
    struct sim_names names;
    struct sim_names durable_names;
    struct sim_renamings unsynced;

    int64_t steps_left; /* changes until the power fails and all others do; negative for never */
    int resize_errno;   /* not 0 to fail every call that would grow a file */
    int sync_errno;
    uint64_t sync_count;
};

void sim_disk_init(struct sim_disk *sim, uint64_t seed);
void sim_disk_free(struct sim_disk *sim);
/* Cuts the power, and brings it back. */
void sim_disk_reboot(struct sim_disk *sim);

/* NULL if there is none. */
struct sim_file *sim_disk_find(const struct sim_disk *sim, const char *path);
size_t sim_disk_count(const struct sim_disk *sim, const char *name_part);
