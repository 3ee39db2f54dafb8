#include "cluster/copy.h"

#include <stdlib.h>

#include "maintenance/scan.h"

enum {
    /* So that the log's own syncs, on a disk that is shared, don't wait behind a mass of these. */
    SYNC_INTERVAL_BYTES = 16 * MIB
};

DEFINE_DEQUE_SEARCH(segment_parts, number);

static struct layout staging_of(const struct layout *layout)
{
    struct layout staging = *layout;
    staging.segments.suffix = ".log.copy.tmp";
    staging.checkpoints.suffix = ".checkpoint.copy.tmp";
    return staging;
}

void copy_forget(struct copy *copy)
{
    segment_parts_free(&copy->manifest.segments);
    segment_parts_free(&copy->finished);
    *copy = (struct copy){0};
}

const struct segment_part *copy_next_part(const struct copy *copy)
{
    const struct segment_parts *parts = &copy->manifest.segments;
    return copy->next < segment_parts_count(parts) ? segment_parts_at(parts, copy->next) : NULL;
}

static const struct segment_part *find_part(const struct segment_parts *parts, uint64_t number)
{
    size_t index = segment_parts_search(parts, number);
    const struct segment_part *part =
        index < segment_parts_count(parts) ? segment_parts_at(parts, index) : NULL;
    return part && part->number == number ? part : NULL;
}

static void pass_finished(struct copy *copy)
{
    for (const struct segment_part *part;
         (part = copy_next_part(copy)) && find_part(&copy->finished, part->number);)
        copy->next++;
    copy->offset = 0;
}

static bool remove_all_but(const struct directory *directory, const struct segment_parts *kept,
                           struct error *error)
{
    struct numbers numbers = {0};
    bool ok = directory_list(directory, &numbers, error);
    for (size_t i = 0; ok && i < numbers_count(&numbers); i++)
        if (!kept || !find_part(kept, *numbers_at(&numbers, i)))
            ok = directory_remove(directory, *numbers_at(&numbers, i), error);
    numbers_free(&numbers);
    return ok && directory_sync(directory, error);
}

static bool check_records(const struct directory *directory, uint64_t number, enum file_kind kind,
                          struct error *error)
{
    struct scan scan = {.offset = kind == FILE_SEGMENT ? BLOCK_BYTES : FILE_HEADER_BYTES};
    struct file_header header = {0};
    bool ok =
        window_open(&scan.window, directory, number, NULL, error) &&
        file_header_read(window_view(&scan.window, 0, FILE_HEADER_BYTES), kind, &header, error);
    scan.salt = header.salt;
    scan.known_end = scan.limit = scan.window.file_size;
    struct record record;
    for (enum scan_step step; ok && (step = scan_next(&scan, &record)) != SCAN_END;)
        ok = step == SCAN_RECORD || report_damage(error, scan.window.file.path, record.offset);
    window_close(&scan.window);
    return ok || error_wrap(error, "what the leader sent is not sound");
}

static void keep_wanted(struct segment_parts *finished, const struct segment_parts *wanted)
{
    for (size_t left = segment_parts_count(finished); left > 0; left--) {
        struct segment_part part = segment_parts_pop_first(finished);
        const struct segment_part *match = find_part(wanted, part.number);
        if (match && match->salt == part.salt && match->size == part.size)
            segment_parts_push(finished, part);
    }
}

bool copy_aim(struct copy *copy, const struct layout *layout, struct manifest *manifest,
              struct slice checkpoint, struct error *error)
{
    segment_parts_free(&copy->manifest.segments);
    copy->manifest = *manifest;
    *manifest = (struct manifest){0};
    keep_wanted(&copy->finished, &copy->manifest.segments);
    copy->next = 0;
    pass_finished(copy);

    struct layout staging = staging_of(layout);
    const struct directory *checkpoints = &staging.checkpoints;
    uint64_t number = copy->manifest.checkpoint;
    return remove_all_but(&staging.segments, &copy->finished, error) &&
           remove_all_but(checkpoints, NULL, error) &&
           file_create_whole(checkpoints, directory_path_of(checkpoints, number), checkpoint,
                             error) &&
           check_records(checkpoints, number, FILE_CHECKPOINT, error);
}

bool copy_append(struct copy *copy, const struct layout *layout, struct slice bytes,
                 struct error *error)
{
    struct layout staging = staging_of(layout);
    struct segment_part part = *copy_next_part(copy);
    uint64_t end = copy->offset + bytes.size;
    if (bytes.size == 0 || end > part.size)
        return error_set(error, "a segment of the leader's has another size than it said");
    bool is_whole = end == part.size;
    struct file file;
    bool ok = segment_file_open(&staging, part.number, DISK_WRITE, &file, error) &&
              file_write(&file, copy->offset, bytes, error) &&
              ((!is_whole && end % SYNC_INTERVAL_BYTES != 0) || file_sync(&file, error));
    file_close(&file);
    copy->offset = end;
    if (!ok || !is_whole)
        return ok;
    if (!directory_sync(&staging.segments, error) ||
        !check_records(&staging.segments, part.number, FILE_SEGMENT, error))
        return false;
    segment_parts_insert(&copy->finished, segment_parts_search(&copy->finished, part.number), part);
    pass_finished(copy);
    return true;
}

bool copy_clear_way(const struct layout *layout, struct error *error)
{
    return remove_all_but(&layout->checkpoints, NULL, error) &&
           remove_all_but(&layout->segments, NULL, error);
}

bool copy_discard(const struct layout *layout, struct error *error)
{
    struct layout staging = staging_of(layout);
    return copy_clear_way(&staging, error);
}

bool copy_move_in(const struct layout *layout, struct error *error)
{
    struct layout staging = staging_of(layout);
    return directory_move_all(&staging.segments, &layout->segments, error) &&
           directory_move_all(&staging.checkpoints, &layout->checkpoints, error);
}
