/* A disk in memory that can fill up, fail and lose power. What was not synced is then kept, lost or
 * torn at random, sector by sector, and so is each change to a directory that was not synced. */
#pragma once

#include "base/deque.h"
#include "base/range_set.h"
#include "store/disk.h"

/* Damage that a test plants in `bytes` or `durable` stays in that one until it is overwritten. */
struct sim_file {
    struct buffer bytes; /* what the page cache shows */
    struct buffer durable;
    struct range_set dirty;     /* sectors that the next sync writes */
    struct range_set forgotten; /* sectors that a failed sync marked as clean */
    size_t handle_count;
    size_t name_count;      /* in `names` */
    size_t reference_count; /* handles, names of either kind, and renamings */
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

struct sim_handle {
    bool is_open;
    struct sim_file *file; /* NULL for a lock */
};

DEFINE_DEQUE(sim_handles, struct sim_handle);
DEFINE_DEQUE(sim_names, struct sim_name);
DEFINE_DEQUE(sim_renamings, struct sim_renaming);

enum sim_fault {
    SIM_FAULT_READ,
    SIM_FAULT_WRITE,
    SIM_FAULT_SYNC,
    SIM_FAULT_DIRECTORY,
    SIM_FAULT_KINDS,
};

struct sim_disk {
    struct disk disk;
    uint64_t seed;
    struct sim_handles handles;
    struct sim_names names;
    struct sim_names durable_names;
    struct sim_renamings unsynced;

    int64_t steps_left; /* changes until the power fails and all others do; negative for never */
    bool cuts_last_write_short; /* if the last of those steps is one */
    int resize_errno;           /* not 0 to fail every resize that would grow a file */
    int sync_errno;
    uint64_t fault_odds[SIM_FAULT_KINDS]; /* one call in so many fails with EIO; 0 for none */
    uint64_t capacity_bytes;
    uint64_t used_bytes;
    uint64_t outside_bytes;  /* of the capacity, taken by someone else */
    const char *locked_path; /* by someone else, or NULL */
    /* If set, comes before each open, read and change: there another thread may get its turn. */
    void (*interleave)(struct sim_disk *sim);

    uint64_t sync_count;
    uint64_t written_bytes;
    uint64_t fault_counts[SIM_FAULT_KINDS];
    uint64_t no_space_count;
    /* If set, is told of each creation, rename and removal. */
    void (*on_renaming)(struct sim_disk *sim, const struct sim_renaming *renaming);
};

void sim_disk_init(struct sim_disk *sim, uint64_t seed);
void sim_disk_free(struct sim_disk *sim);
/* Cuts the power, and brings it back. */
void sim_disk_reboot(struct sim_disk *sim);
/* Drops the clean pages from the cache. Returns whether the disk lacked any of them. */
bool sim_disk_evict(struct sim_disk *sim);

/* NULL if there is none. */
struct sim_file *sim_disk_find(const struct sim_disk *sim, const char *path);
size_t sim_disk_count(const struct sim_disk *sim, const char *name_part);
size_t sim_disk_open_count(const struct sim_disk *sim);
uint64_t sim_disk_free_bytes(const struct sim_disk *sim);
