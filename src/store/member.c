#include "store/member.h"

#include <errno.h>
#include <stdlib.h>

enum {
    SLOT_COUNT = 2
};

static char *path_of(const char *data_dir)
{
    return memory_format("%s/" MEMBER_FILE_NAME, data_dir);
}

static bool read_slot(struct slice slot, struct member *member, struct error *error)
{
    struct file_header header;
    struct reader bytes = reader_of(slot);
    if (!file_header_read(read_bytes(&bytes, FILE_HEADER_BYTES), FILE_MEMBER, &header, error))
        return error->code == STORE_DAMAGED;
    struct record_cursor cursor = record_cursor_of(read_rest(&bytes), FILE_HEADER_BYTES, 0);
    struct record record;
    if (header.number <= member->serial || !record_next(&cursor, &record))
        return true;
    struct reader fields = reader_of(record.payload);
    member->serial = header.number;
    member->store = header.store;
    member->cluster = read_varint(&fields);
    member->incarnation = read_varint(&fields);
    member->run = read_varint(&fields);
    member->epoch = read_varint(&fields);
    uint64_t phase = read_varint(&fields);
    member->birth = read_varint(&fields);
    member->phase = (enum member_phase)MIN(phase, (uint64_t)MEMBER_MOVING);
    return (!fields.failed && phase <= MEMBER_MOVING) ||
           error_set(error, "this release can't read it; run a newer StoatMQ");
}

bool member_read(struct disk *disk, const char *data_dir, struct member *member,
                 struct error *error)
{
    *member = (struct member){0};
    struct file file;
    if (!file_open(&file, disk, path_of(data_dir), DISK_READ, error))
        return error->code == ENOENT || error->code == ENOTDIR;
    struct buffer slot = {0};
    bool ok = true;
    for (uint64_t i = 0; ok && i < SLOT_COUNT; i++)
        ok = file_read(&file, i * BLOCK_BYTES, BLOCK_BYTES, &slot, error) &&
             (read_slot(buffer_slice(&slot), member, error) || error_wrap(error, "%s", file.path));
    if (ok && member->serial == 0)
        ok = error_set(error, "%s is damaged; delete it, and the node joins as a new member",
                       file.path);
    buffer_free(&slot);
    file_close(&file);
    return ok;
}

static void put_slot(struct buffer *slot, const struct member *member)
{
    buffer_extend(slot, FILE_HEADER_BYTES);
    size_t start = record_begin(slot, RECORD_MEMBER);
    put_varint(slot, member->cluster);
    put_varint(slot, member->incarnation);
    put_varint(slot, member->run);
    put_varint(slot, member->epoch);
    put_varint(slot, member->phase);
    put_varint(slot, member->birth);
    record_end(slot, start);
    file_seal(slot, FILE_MEMBER, &(struct file_header){member->store, member->serial, 0, 0});
    size_t padding = BLOCK_BYTES - slot->size;
    memset(buffer_extend(slot, padding), 0, padding);
}

static struct directory directory_of(struct disk *disk, const char *data_dir)
{
    return (struct directory){disk, memory_strdup(data_dir), ".member"};
}

static bool create(struct disk *disk, const char *data_dir, struct member *member,
                   struct error *error)
{
    struct directory directory = directory_of(disk, data_dir);
    struct buffer slots = {0};
    member->serial = 1;
    put_slot(&slots, member);
    uint8_t *second = buffer_extend(&slots, BLOCK_BYTES);
    memcpy(second, slots.data, BLOCK_BYTES);
    bool ok = file_create_whole(&directory, path_of(data_dir), buffer_slice(&slots), error);
    buffer_free(&slots);
    free(directory.path);
    return ok;
}

static uint64_t birth_of_file(struct disk *disk, const char *data_dir)
{
    char *path = path_of(data_dir);
    uint64_t birth = disk->birth(disk, path);
    free(path);
    return birth;
}

bool member_write(struct disk *disk, const char *data_dir, struct member *member,
                  struct error *error)
{
    if (member->serial == 0 && !create(disk, data_dir, member, error))
        return false;
    struct buffer slot = {0};
    struct file file;
    member->serial++;
    member->birth = birth_of_file(disk, data_dir);
    put_slot(&slot, member);
    bool ok =
        file_open(&file, disk, path_of(data_dir), DISK_WRITE, error) &&
        file_write(&file, member->serial % SLOT_COUNT * BLOCK_BYTES, buffer_slice(&slot), error) &&
        file_sync(&file, error);
    file_close(&file);
    buffer_free(&slot);
    return ok;
}

bool member_is_copy(struct disk *disk, const char *data_dir, const struct member *member)
{
    uint64_t birth = birth_of_file(disk, data_dir);
    return member->birth != 0 && birth != 0 && birth != member->birth;
}

bool member_remove(struct disk *disk, const char *data_dir, struct error *error)
{
    struct directory directory = directory_of(disk, data_dir);
    char *path = path_of(data_dir);
    int result = disk->remove(disk, path);
    bool ok =
        result == -ENOENT || (result < 0 ? error_set_errno(error, -result, "can't remove %s", path)
                                         : directory_sync(&directory, error));
    free(path);
    free(directory.path);
    return ok;
}
