/* Files and directories on a disk, with errors that name the path. These calls block. */
#pragma once

#include "base/deque.h"
#include "base/error.h"
#include "store/disk.h"

/* Files in it are called by a number and the suffix: 0000000042.log. */
struct directory {
    struct disk *disk;
    char *path;
    const char *suffix;
};

/* All zeros is a closed file. */
struct file {
    struct disk *disk;
    int handle;
    char *path;
};

DEFINE_DEQUE(numbers, uint64_t);

/* Makes it and its missing parents, durably. */
bool directory_create(struct disk *disk, const char *path, struct error *error);
bool directory_sync(const struct directory *directory, struct error *error);
/* The numbers of its files, ascending. */
bool directory_list(const struct directory *directory, struct numbers *numbers,
                    struct error *error);
/* The caller frees these. The spare is where a file is put together before it gets a number. */
char *directory_path_of(const struct directory *directory, uint64_t number);
char *directory_spare_path(const struct directory *directory);
char *directory_path_named(const struct directory *directory, const char *name);
bool directory_remove(const struct directory *directory, uint64_t number, struct error *error);
bool directory_move(const struct directory *from, const struct directory *to, uint64_t number,
                    struct error *error);
/* Also syncs `to`. */
bool directory_move_all(const struct directory *from, const struct directory *to,
                        struct error *error);
/* For files that are never read. Takes over `path`, and returns whether there was one. */
bool directory_discard(const struct directory *directory, char *path);
/* Likewise. 0 if there is none. */
uint64_t directory_file_size(const struct directory *directory, char *path);
/* Makes that file the spare, so that its space stays ours. */
bool directory_recycle(const struct directory *directory, uint64_t number, struct error *error);
/* UINT64_MAX if the file system doesn't say. */
uint64_t directory_free_bytes(const struct directory *directory);
bool error_is_lack_of_space(const struct error *error);

/* Takes over `path`, whether it succeeds or not. */
bool file_open(struct file *file, struct disk *disk, char *path, enum disk_access access,
               struct error *error);
/* It needs file_close even if it fails. */
bool file_open_spare(struct file *file, const struct directory *directory, struct error *error);
void file_close(struct file *file);

static inline bool file_is_open(const struct file *file)
{
    return file->path != NULL;
}

bool file_size(const struct file *file, uint64_t *size, struct error *error);
bool file_is_nameless(const struct file *file);
/* Replaces what `bytes` held. It ends up shorter than `size` only at the end of the file. */
bool file_read(const struct file *file, uint64_t offset, size_t size, struct buffer *bytes,
               struct error *error);
bool file_write(const struct file *file, uint64_t offset, struct slice bytes, struct error *error);
bool file_resize(const struct file *file, uint64_t size, struct error *error);
bool file_sync(const struct file *file, struct error *error);
/* These two take over `path`. The second also syncs `directory`, in which it must lie. */
bool file_rename(struct file *file, char *path, struct error *error);
bool file_move(struct file *file, const struct directory *directory, char *path,
               struct error *error);
/* After a crash, `path` is either missing or holds all of `bytes`. Takes over `path`. */
bool file_create_whole(const struct directory *directory, char *path, struct slice bytes,
                       struct error *error);
