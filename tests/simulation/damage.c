#include "damage.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "audit.h"
#include "chance.h"
#include "failure.h"
#include "store/format.h"

enum {
    PATH_BYTES = 64,
    LOG_BYTES = 16 * KIB,
    UPKEEP_WAIT_MS = 7000,
};

struct flip {
    char path[PATH_BYTES];
    uint64_t salt; /* tells whether the path still leads to the same contents */
    size_t offset;
    uint8_t mask;
};

/* Draws one of the records that it is shown. */
struct lottery {
    bool wants_index;
    log_position below;
    uint64_t entrant_count;
    struct flip winner;
    log_position vouched; /* the highest position that a batch calls synced */
};

static bool read_header(const struct sim_file *file, enum file_kind kind,
                        struct file_header *header)
{
    struct error error;
    return file && file_header_read(buffer_slice(&file->bytes), kind, header, &error);
}

static struct record_cursor cursor_at(const struct sim_file *file, size_t offset, uint64_t salt)
{
    offset = MIN(offset, file->bytes.size);
    return record_cursor_of(slice_of(file->bytes.data + offset, file->bytes.size - offset),
                            (uint32_t)offset, salt);
}

static void flip_bit(struct world *world, const struct flip *flip)
{
    struct sim_file *file = sim_disk_find(&world->machine.disk, flip->path);
    trace(world, "flip %#x at offset %zu of %s", flip->mask, flip->offset, flip->path);
    file->bytes.data[flip->offset] ^= flip->mask;
    if (flip->offset < file->durable.size)
        file->durable.data[flip->offset] ^= flip->mask;
}

static void restore_bit(struct world *world, const struct flip *flip)
{
    const struct sim_file *file = sim_disk_find(&world->machine.disk, flip->path);
    struct file_header header;
    if (read_header(file, FILE_SEGMENT, &header) && header.salt == flip->salt &&
        flip->offset < file->bytes.size)
        flip_bit(world, flip);
}

static struct flip draw_flip(const char *path, uint64_t salt, size_t offset, size_t size)
{
    struct flip flip = {.salt = salt, .offset = offset + roll(size)};
    flip.mask = (uint8_t)(1U << roll(8));
    snprintf(flip.path, sizeof flip.path, "%s", path);
    return flip;
}

static void enter_segment(struct lottery *lottery, const struct sim_name *name)
{
    struct file_header header;
    if (!strstr(name->path, "wal/0") || !read_header(name->file, FILE_SEGMENT, &header))
        return;
    struct record_cursor cursor = cursor_at(name->file, BLOCK_BYTES, header.salt);
    for (struct record record; record_next(&cursor, &record);) {
        struct record_cursor again = cursor_at(name->file, record.offset, header.salt);
        struct batch_header batch;
        if (record.type == RECORD_BATCH && batch_header_next(&again, &batch))
            lottery->vouched = MAX(lottery->vouched, batch.synced);
        if (position_of(header.number, cursor.offset) <= lottery->below &&
            (!lottery->wants_index || record.type == RECORD_INDEX) &&
            one_in(++lottery->entrant_count))
            lottery->winner = draw_flip(name->path, header.salt, record.offset, record.size);
    }
}

static struct lottery hold_lottery(const struct world *world, bool wants_index, log_position below)
{
    const struct sim_names *names = &world->machine.disk.names;
    struct lottery lottery = {.wants_index = wants_index, .below = below};
    for (size_t i = 0; i < sim_names_count(names); i++)
        enter_segment(&lottery, sim_names_at(names, i));
    return lottery;
}

static bool is_checkpoint(const struct sim_name *name)
{
    return strstr(name->path, "meta/0") != NULL;
}

/* 0 if it can't be read. */
static log_position checkpoint_position(const struct sim_file *file)
{
    struct file_header header;
    struct record counters;
    if (!read_header(file, FILE_CHECKPOINT, &header))
        return 0;
    struct record_cursor cursor = cursor_at(file, FILE_HEADER_BYTES, header.salt);
    if (!record_next(&cursor, &counters))
        return 0;
    struct reader fields = reader_of(counters.payload);
    read_varint(&fields); /* the flags */
    return read_varint(&fields);
}

static bool is_sound_checkpoint(const struct sim_file *file)
{
    struct file_header header;
    if (!read_header(file, FILE_CHECKPOINT, &header))
        return false;
    struct record_cursor cursor = cursor_at(file, FILE_HEADER_BYTES, header.salt);
    for (struct record record; record_next(&cursor, &record);)
        if (record.type == RECORD_END)
            return true;
    return false;
}

void damage_newest_checkpoint(struct world *world)
{
    const struct sim_names *names = &world->machine.disk.names;
    const struct sim_name *newest = NULL;
    for (size_t i = 0; i < sim_names_count(names); i++) {
        const struct sim_name *name = sim_names_at(names, i);
        /* With both damaged, recovery would come upon an index that was damaged earlier. */
        if (is_checkpoint(name) && !is_sound_checkpoint(name->file))
            return;
        if (is_checkpoint(name) && (!newest || strcmp(name->path, newest->path) > 0))
            newest = name;
    }
    if (!newest || newest->file->bytes.size == 0)
        return;
    struct flip flip = draw_flip(newest->path, 0, 0, newest->file->bytes.size);
    flip_bit(world, &flip);
    world_count(world, EVENT_CHECKPOINT_FLIP);
}

void damage_index(struct world *world)
{
    const struct sim_names *names = &world->machine.disk.names;
    log_position oldest = UINT64_MAX;
    size_t checkpoint_count = 0;
    bool has_sound = false;
    for (size_t i = 0; i < sim_names_count(names); i++) {
        if (is_checkpoint(sim_names_at(names, i))) {
            oldest = MIN(oldest, checkpoint_position(sim_names_at(names, i)->file));
            checkpoint_count++;
            has_sound |= is_sound_checkpoint(sim_names_at(names, i)->file);
        }
    }
    struct lottery lottery =
        hold_lottery(world, true, checkpoint_count < 2 || !has_sound ? 0 : oldest);
    if (lottery.entrant_count == 0)
        return;
    flip_bit(world, &lottery.winner);
    world_count(world, EVENT_INDEX_FLIP);
}

static bool has_logged(int fd, const char *part)
{
    char text[LOG_BYTES];
    ssize_t size = pread(fd, text, sizeof text, 0);
    return size > 0 && memmem(text, (size_t)size, part, strlen(part));
}

static void recover_mended(struct world *world)
{
    struct error error;
    require(world_start(world, &error), "no start with the bit restored: %s", error.message);
    audit_run(world);
}

static void audit_with_damage(struct world *world, const struct flip *flip)
{
    struct logger *logger = &world->machine.logger;
    struct logger usual = *logger;
    *logger = (struct logger){
        .fd = memfd_create("errors", 0), .level = LOGGER_ERROR, .format = LOGGER_PLAIN};
    /* Compaction may come upon the damage first, and must neither drop it nor pass it as sound. */
    if (one_in(3))
        world_wait(world, UPKEEP_WAIT_MS);
    struct audit audit;
    audit_begin(&audit, world);
    bool is_held_up = !audit_read(&audit);
    require(!is_held_up || has_logged(logger->fd, flip->path),
            "a queue is held up, and no error names %s", flip->path);

    close(logger->fd);
    *logger = usual;

    restore_bit(world, flip);
    if (!is_held_up) {
        audit_end(&audit);
        return;
    }
    world_count(world, EVENT_FLIP_HELD_UP);
    audit_abandon(&audit);
    world_crash(world, false);
    recover_mended(world);
}

bool damage_record_and_recover(struct world *world)
{
    struct lottery lottery = hold_lottery(world, false, hold_lottery(world, false, 0).vouched);
    const struct flip *flip = &lottery.winner;
    if (lottery.entrant_count == 0)
        return false;
    flip_bit(world, flip);
    world_count(world, EVENT_RECORD_FLIP);

    struct error error;
    if (world_start(world, &error)) {
        audit_with_damage(world, flip);
        return true;
    }
    require(strstr(error.message, flip->path), "the damage is at offset %zu of %s, but: %s",
            flip->offset, flip->path, error.message);
    world_count(world, EVENT_FLIP_REFUSED);
    restore_bit(world, flip);
    recover_mended(world);
    return true;
}
