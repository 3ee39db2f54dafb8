#include "store/replay.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/apply.h"

enum {
    /* A batch that vouches for another comes within one run of unsynced bytes after it. */
    SEARCH_HORIZON_BYTES = 2 * UNSYNCED_MAX_BYTES,
    SEARCH_STEP_BYTES = 256 * KIB,
};

struct replay {
    const struct layout *layout;
    struct catalog *catalog;
    const struct logger *logger;
    struct error *error;
    struct buffer bytes;
    log_position end;     /* of the last batch that was applied */
    log_position vouched; /* the highest position that a batch or the checkpoint calls synced */
};

static bool report_corruption(struct replay *replay, log_position position)
{
    char *path = directory_path_of(&replay->layout->segments, position_segment(position));
    report_damage(replay->error, path, position_offset(position));
    free(path);
    return error_wrap(replay->error, "data that was synced doesn't match its checksum");
}

/* Reads the batch at `offset` into `replay->bytes`. `*good_end` is where its sound records stop,
 * and `header->size` is 0 if it doesn't even have a header. */
static bool read_batch(struct replay *replay, const struct file *file,
                       const struct segment *segment, uint32_t offset, struct batch_header *header,
                       uint32_t *good_end)
{
    *good_end = offset;
    if (!file_read(file, offset, BLOCK_BYTES, &replay->bytes, replay->error))
        return false;
    struct record_cursor cursor =
        record_cursor_of(buffer_slice(&replay->bytes), offset, segment->salt);
    if (!batch_header_next(&cursor, header)) {
        *header = (struct batch_header){0};
        return true;
    }
    if (header->size > BLOCK_BYTES &&
        !file_read(file, offset, header->size, &replay->bytes, replay->error))
        return false;

    cursor = record_cursor_of(buffer_slice(&replay->bytes), offset, segment->salt);
    for (struct record record; record_next(&cursor, &record);)
        *good_end = cursor.offset;
    return true;
}

static bool apply_batch(struct replay *replay, const struct file *file, struct segment *segment,
                        uint32_t offset, const struct batch_header *header)
{
    if (header->flags != 0)
        return error_set_code(replay->error, STORE_INCOMPATIBLE,
                              "%s has a kind of batch at offset %" PRIu32
                              " that this release doesn't know; run a newer StoatMQ",
                              file->path, offset);
    struct record_cursor cursor =
        record_cursor_of(buffer_slice(&replay->bytes), offset, segment->salt);
    for (struct record record; record_next(&cursor, &record);)
        if (!record_apply(replay->catalog, segment, &record, replay->error))
            return error_wrap(replay->error, "%s at offset %" PRIu32, file->path, record.offset);
    replay->end = position_of(segment->number, offset + header->size);
    replay->vouched = MAX(replay->vouched, header->synced);
    return true;
}

/* `*stop` is the first place that isn't sound: inside a batch, if that one is damaged. */
static bool replay_batches(struct replay *replay, const struct file *file, struct segment *segment,
                           uint32_t offset, log_position *stop)
{
    for (;;) {
        struct batch_header header;
        uint32_t good_end;
        if (!read_batch(replay, file, segment, offset, &header, &good_end))
            return false;
        bool is_first = offset == BLOCK_BYTES;
        if (is_first && header.size > 0 && header.synced != replay->end)
            return report_corruption(replay, *stop);
        bool is_whole = header.size > 0 && good_end == offset + header.size;
        if (!is_whole) {
            /* An unused segment has no say in where the one before it went wrong. */
            if (!is_first || header.size > 0)
                *stop = position_of(segment->number, good_end);
            return true;
        }
        if (!apply_batch(replay, file, segment, offset, &header))
            return false;
        offset += header.size;
    }
}

static bool replay_segment(struct replay *replay, struct segment *segment, uint32_t offset,
                           log_position *stop)
{
    struct file file;
    uint64_t size;
    bool ok = segment_file_open(replay->layout, segment->number, DISK_READ, &file, replay->error) &&
              file_size(&file, &size, replay->error) &&
              (size >= offset || report_damage(replay->error, file.path, size)) &&
              replay_batches(replay, &file, segment, offset, stop);
    file_close(&file);
    if (position_segment(replay->end) == segment->number)
        segment_end_stretch(segment, position_offset(replay->end), 0);
    return ok;
}

/* Notes what the block at `offset` shows of a batch. Its header may be the very damage. */
static void examine_block(struct replay *replay, const struct segment *segment, struct slice rest,
                          uint32_t offset, uint64_t *traces_end)
{
    struct slice first = slice_of(rest.data, MIN(rest.size, (size_t)BATCH_HEADER_BYTES));
    struct record_cursor cursor = record_cursor_of(first, offset, segment->salt);
    struct batch_header header;
    if (batch_header_next(&cursor, &header)) {
        replay->vouched = MAX(replay->vouched, header.synced);
        *traces_end = MAX(*traces_end, (uint64_t)offset + header.size);
    } else if (offset == *traces_end) {
        cursor = record_cursor_of(slice_of(rest.data + first.size, rest.size - first.size),
                                  offset + BATCH_HEADER_BYTES, segment->salt);
        for (struct record record; record_next(&cursor, &record);)
            *traces_end = cursor.offset;
    }
}

/* Looks for batches from `start` on: to the end of the file, once there is a trace of any.
 * `*traces_end` stays at `start` if there are none. */
static bool search_remains(struct replay *replay, const struct segment *segment, uint32_t start,
                           uint64_t *traces_end)
{
    struct file file;
    bool ok = segment_file_open(replay->layout, segment->number, DISK_READ, &file, replay->error);
    *traces_end = start;
    for (uint64_t offset = start;
         ok && (*traces_end > start || offset < start + SEARCH_HORIZON_BYTES);
         offset += SEARCH_STEP_BYTES) {
        ok = file_read(&file, offset, SEARCH_STEP_BYTES, &replay->bytes, replay->error);
        for (size_t at = 0; at < replay->bytes.size; at += BLOCK_BYTES)
            examine_block(replay, segment,
                          slice_of(replay->bytes.data + at, replay->bytes.size - at),
                          (uint32_t)(offset + at), traces_end);
        if (replay->bytes.size < SEARCH_STEP_BYTES)
            break;
    }
    file_close(&file);
    return ok;
}

static bool keep_aside(struct replay *replay, const struct segment *segment, uint32_t start,
                       uint64_t end)
{
    struct file file;
    bool ok = segment_file_open(replay->layout, segment->number, DISK_READ, &file, replay->error) &&
              file_read(&file, start, end - start, &replay->bytes, replay->error);
    if (ok) {
        char *path =
            memory_format("%s.cut-%" PRIu32 "-%016" PRIx64, file.path, start, segment->salt);
        log_warn(replay->logger,
                 "%s ends in a torn write at offset %" PRIu32 "; cutting %zu bytes, kept in %s",
                 file.path, start, replay->bytes.size, path);
        ok = file_create_whole(&replay->layout->segments, path, buffer_slice(&replay->bytes),
                               replay->error);
    }
    if (!ok && error_is_lack_of_space(replay->error)) {
        log_warn(replay->logger, "%s; the torn bytes are not kept after all",
                 replay->error->message);
        ok = true;
    }
    file_close(&file);
    return ok;
}

/* Where the bytes that were not applied start, in a segment that has the end or comes after it. */
static uint32_t remains_start(const struct replay *replay, const struct segment *segment)
{
    return segment->number == position_segment(replay->end) ? position_offset(replay->end)
                                                            : BLOCK_BYTES;
}

/* Sets aside what lies past the end, unless any of it shows that the log went further. */
static bool judge_remains(struct replay *replay, log_position stop)
{
    const struct segment_slots *slots = &replay->catalog->segments;
    size_t first = segment_slots_search(slots, position_segment(replay->end));
    struct numbers traces_ends = {0};
    bool ok = true;
    for (size_t i = first; ok && i < segment_slots_count(slots); i++) {
        const struct segment *segment = segment_slots_at(slots, i)->segment;
        uint64_t traces_end;
        ok = search_remains(replay, segment, remains_start(replay, segment), &traces_end);
        numbers_push(&traces_ends, traces_end);
        if (ok && replay->vouched > replay->end) {
            bool is_later = position_segment(replay->vouched) > position_segment(stop) &&
                            position_segment(stop) == position_segment(replay->end);
            ok = report_corruption(
                replay, is_later ? position_of(position_segment(stop) + 1, BLOCK_BYTES) : stop);
        }
    }
    for (size_t i = first; ok && i < segment_slots_count(slots); i++) {
        const struct segment *segment = segment_slots_at(slots, i)->segment;
        uint64_t traces_end = *numbers_at(&traces_ends, i - first);
        if (traces_end > remains_start(replay, segment))
            ok = keep_aside(replay, segment, remains_start(replay, segment), traces_end);
    }
    numbers_free(&traces_ends);
    return ok;
}

/* The page cache may hold what the disk lacks: a failed sync leaves its pages marked as clean.
 * Writing them again is the only way to know. */
static bool secure_tail(struct replay *replay)
{
    uint64_t number = position_segment(replay->end);
    uint32_t start = position_offset(MAX(replay->vouched, position_of(number, BLOCK_BYTES)));
    uint32_t end = position_offset(replay->end);
    struct file file;
    bool ok = segment_file_open(replay->layout, number, DISK_WRITE, &file, replay->error) &&
              file_read(&file, start, end - start, &replay->bytes, replay->error) &&
              file_write(&file, start, buffer_slice(&replay->bytes), replay->error) &&
              file_resize(&file, end, replay->error) && file_sync(&file, replay->error);
    file_close(&file);
    struct segment *segment = catalog_find_segment(replay->catalog, number);
    segment->size = segment->end = end;
    return ok;
}

static bool remove_segments_past_end(struct replay *replay)
{
    const struct segment_slot *last;
    while ((last = segment_slots_last(&replay->catalog->segments)) &&
           last->number > position_segment(replay->end)) {
        /* One at a time, or a power cut could leave a gap before the last. */
        if (!directory_sync(&replay->layout->segments, replay->error) ||
            !segment_file_retire(replay->layout, last->number, true, replay->error))
            return false;
        catalog_remove_segment(replay->catalog, last->segment);
    }
    return directory_sync(&replay->layout->segments, replay->error);
}

static bool replay_segments(struct replay *replay, log_position *stop)
{
    const struct segment_slot *last = segment_slots_last(&replay->catalog->segments);
    *stop = replay->end ? replay->end : position_of(1, BLOCK_BYTES);
    uint32_t offset = position_offset(*stop);
    if (replay->end && (!last || last->number < position_segment(replay->end)))
        return segment_report_missing(replay->layout, position_segment(replay->end), replay->error);
    for (uint64_t number = position_segment(*stop); last && number <= last->number; number++) {
        struct segment *segment = catalog_find_segment(replay->catalog, number);
        if (!segment || segment->merged_from || segment->state == SEGMENT_REPLACED)
            return segment_report_missing(replay->layout, number, replay->error);
        if (!replay_segment(replay, segment, offset, stop))
            return false;
        if (position_segment(replay->end) < number)
            break;
        offset = BLOCK_BYTES;
    }
    return true;
}

bool replay_log(const struct layout *layout, struct catalog *catalog, const struct logger *logger,
                log_position *position, struct error *error)
{
    struct replay replay = {layout, catalog, logger, error, .end = *position, .vouched = *position};
    log_position stop;
    bool ok = replay_segments(&replay, &stop) && judge_remains(&replay, stop) &&
              (replay.end == 0 || secure_tail(&replay)) && remove_segments_past_end(&replay);
    buffer_free(&replay.bytes);
    *position = replay.end;
    return ok;
}
