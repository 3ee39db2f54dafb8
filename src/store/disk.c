#include "store/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define UNUSED __attribute__((unused))

static int or_errno(int result)
{
    return result < 0 ? -errno : result;
}

static int open_directory(const char *path)
{
    return or_errno(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static int system_open(UNUSED struct disk *disk, const char *path, enum disk_access access)
{
    int flags = access == DISK_WRITE ? O_RDWR | O_CREAT : O_RDONLY;
    return or_errno(open(path, flags | O_CLOEXEC, 0640));
}

static int system_lock(UNUSED struct disk *disk, const char *path)
{
    int handle = or_errno(open(path, O_RDONLY | O_CLOEXEC));
    if (handle < 0)
        return handle;
    int result = or_errno(flock(handle, LOCK_EX | LOCK_NB));
    if (result < 0)
        close(handle);
    return result < 0 ? result : handle;
}

static void system_close(UNUSED struct disk *disk, int handle)
{
    close(handle);
}

static int64_t system_size(UNUSED struct disk *disk, int handle)
{
    struct stat status;
    return fstat(handle, &status) < 0 ? -errno : status.st_size;
}

static bool system_is_nameless(UNUSED struct disk *disk, int handle)
{
    struct stat status;
    return fstat(handle, &status) == 0 && status.st_nlink == 0;
}

static int64_t system_read(UNUSED struct disk *disk, int handle, void *destination, size_t size,
                           uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(handle, (char *)destination + done, size - done, (off_t)(offset + done)));
        if (count < 0)
            return -errno;
        if (count == 0)
            break;
        done += (size_t)count;
    }
    return (int64_t)done;
}

static int system_write(UNUSED struct disk *disk, int handle, struct slice bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(handle, bytes.data + done, bytes.size - done, (off_t)(offset + done)));
        if (count < 0)
            return -errno;
        done += (size_t)count;
    }
    return 0;
}

static int system_resize(struct disk *disk, int handle, uint64_t size)
{
    int64_t current = system_size(disk, handle);
    if (current < 0)
        return (int)current;
    if ((uint64_t)current >= size)
        return or_errno(ftruncate(handle, (off_t)size));
    return -posix_fallocate(handle, 0, (off_t)size);
}

static int system_sync(UNUSED struct disk *disk, int handle)
{
    return or_errno(fdatasync(handle));
}

static int system_rename(UNUSED struct disk *disk, const char *from, const char *to)
{
    return or_errno(rename(from, to));
}

static int system_remove(UNUSED struct disk *disk, const char *path)
{
    return or_errno(unlink(path));
}

static int system_make_directory(UNUSED struct disk *disk, const char *path)
{
    return or_errno(mkdir(path, 0750));
}

static int system_sync_directory(UNUSED struct disk *disk, const char *path)
{
    int handle = open_directory(path);
    if (handle < 0)
        return handle;
    int result = or_errno(fsync(handle));
    close(handle);
    return result;
}

static int system_list(UNUSED struct disk *disk, const char *directory, struct buffer *names)
{
    struct dirent **entries;
    int count = or_errno(scandir(directory, &entries, NULL, NULL));
    if (count < 0)
        return count;
    for (int i = 0; i < count; i++) {
        put_bytes(names, slice_of(entries[i]->d_name, strlen(entries[i]->d_name) + 1));
        free(entries[i]);
    }
    free(entries);
    return 0;
}

static bool system_is_same(UNUSED struct disk *disk, const char *path, const char *other)
{
    struct stat first;
    struct stat second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static uint64_t system_birth(UNUSED struct disk *disk, const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME, &status) < 0 || !(status.stx_mask & STATX_BTIME))
        return 0;
    return (uint64_t)status.stx_btime.tv_sec * 1000000000 + status.stx_btime.tv_nsec;
}

static int64_t system_free_space(UNUSED struct disk *disk, const char *directory)
{
    struct statvfs status;
    return statvfs(directory, &status) < 0 ? -errno : (int64_t)(status.f_bavail * status.f_frsize);
}

struct disk disk_of_system(void)
{
    return (struct disk){
        .open = system_open,
        .lock = system_lock,
        .close = system_close,
        .size = system_size,
        .is_nameless = system_is_nameless,
        .read = system_read,
        .write = system_write,
        .resize = system_resize,
        .sync = system_sync,
        .rename = system_rename,
        .remove = system_remove,
        .make_directory = system_make_directory,
        .sync_directory = system_sync_directory,
        .list = system_list,
        .is_same = system_is_same,
        .birth = system_birth,
        .free_space = system_free_space,
    };
}
