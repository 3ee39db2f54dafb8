/* The store's only way to the disk, so that tests can put a simulated one under it.
 * Functions fail with a negative errno, and may be called from several threads. */
#pragma once

#include "base/buffer.h"

enum disk_access {
    DISK_READ,
    DISK_WRITE, /* also reads; creates a missing file and keeps what an existing one holds */
};

struct disk {
    /* These two return a handle. `lock` fails with -EWOULDBLOCK while another holds the lock. */
    int (*open)(struct disk *disk, const char *path, enum disk_access access);
    int (*lock)(struct disk *disk, const char *path); /* a file or a directory */
    void (*close)(struct disk *disk, int handle);

    int64_t (*size)(struct disk *disk, int handle);
    bool (*is_nameless)(struct disk *disk, int handle);
    /* Returns the count, which is less than `size` only at the end of the file. */
    int64_t (*read)(struct disk *disk, int handle, void *destination, size_t size, uint64_t offset);
    int (*write)(struct disk *disk, int handle, struct slice bytes, uint64_t offset);
    /* Cuts the file, or extends it with space that is really reserved. */
    int (*resize)(struct disk *disk, int handle, uint64_t size);
    int (*sync)(struct disk *disk, int handle);

    int (*rename)(struct disk *disk, const char *from, const char *to);
    int (*remove)(struct disk *disk, const char *path);
    int (*make_directory)(struct disk *disk, const char *path);
    int (*sync_directory)(struct disk *disk, const char *path);
    /* Appends each name, and a NUL after it. */
    int (*list)(struct disk *disk, const char *directory, struct buffer *names);
    /* Whether two paths that exist lead to one thing. */
    bool (*is_same)(struct disk *disk, const char *path, const char *other);
    /* When it was made, in nanoseconds, which tells it from a copy. 0 if that is not known. */
    uint64_t (*birth)(struct disk *disk, const char *path);
    /* The bytes that files in that directory can still take. */
    int64_t (*free_space)(struct disk *disk, const char *directory);
};

struct disk disk_of_system(void);
