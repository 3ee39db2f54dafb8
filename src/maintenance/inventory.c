#include "maintenance/inventory.h"

#include <inttypes.h>

#include "store/recovery.h"

bool inventory_check_id(struct inventory *inventory, const struct file_header *header,
                        const char *path, struct error *error)
{
    struct store_id *id = &inventory->layout->id;
    if (!inventory->has_id)
        *id = header->store;
    inventory->has_id = true;
    return memcmp(id, &header->store, sizeof *id) == 0 ||
           error_set(error,
                     "%s belongs to another store than the files before it; "
                     "move away those that don't belong here",
                     path);
}

static void read_outline(struct inventory *inventory, struct log_file *file, struct window *window)
{
    struct record record;
    file->is_end_exact = true;
    if (!header_read_next_record(window, file->salt, &record) || record.type != RECORD_SEGMENT) {
        file->known_end = MAX(file->size, (uint64_t)BLOCK_BYTES);
        findings_add(&inventory->findings, file->number,
                     (struct range){FILE_HEADER_BYTES, BLOCK_BYTES}, "its outline is damaged",
                     true);
        return;
    }
    struct segment *outline = segment_new(file->number, file->salt);
    struct reader fields = reader_of(record.payload);
    read_varint(&fields); /* its number */
    segment_read_outline(&fields, outline);
    file->known_end = outline->indexed_end;
    segment_free(outline);
}

/* A segment's first batch names the exact end of the one before. */
static void read_seam(struct inventory *inventory, const struct log_file *file,
                      struct window *window)
{
    struct log_file *previous = log_files_last(&inventory->files);
    struct batch_header batch;
    if (previous && !previous->merged_from && header_read_first_batch(window, file->salt, &batch) &&
        position_segment(batch.synced) == previous->number) {
        previous->known_end = position_offset(batch.synced);
        previous->is_end_exact = true;
    }
}

/* If its header doesn't tell, a compacted segment stands for all that are gone before it. */
static uint64_t guess_merged_from(const struct inventory *inventory, const struct log_file *file,
                                  struct window *window)
{
    const struct log_file *previous = log_files_last(&inventory->files);
    struct record outline;
    if (!header_read_next_record(window, file->salt, &outline))
        return 0;
    return previous ? previous->number + 1 : 1;
}

static bool add_file(struct inventory *inventory, uint64_t number, struct window *window,
                     struct error *error)
{
    struct log_file file = {.number = number, .size = window->file_size, .known_end = BLOCK_BYTES};
    struct file_header header;
    if (!header_make_out(window, FILE_SEGMENT, &header, &file.header, error))
        return false;
    bool has_fields = header_has_fields(file.header);
    if (has_fields && !inventory_check_id(inventory, &header, window->file.path, error))
        return false;
    if (has_fields && header.number != number)
        return error_set(error, "%s holds segment %" PRIu64 "; give it back its name",
                         window->file.path, header.number);
    findings_add_header(&inventory->findings, number, file.header);

    file.salt = header.salt;
    file.merged_from =
        has_fields ? header.merged_from : guess_merged_from(inventory, &file, window);
    struct log_files *files = &inventory->files;
    if (file.merged_from) {
        read_outline(inventory, &file, window);
        for (size_t i = log_files_search(files, file.merged_from); i < log_files_count(files); i++)
            log_files_at(files, i)->is_replaced = true;
    } else {
        read_seam(inventory, &file, window);
    }
    log_files_push(files, file);
    return true;
}

bool inventory_take(struct inventory *inventory, struct layout *layout, struct progress *progress,
                    struct error *error)
{
    *inventory = (struct inventory){.layout = layout, .progress = progress};
    struct numbers numbers = {0};
    bool ok = directory_list(&layout->segments, &numbers, error);
    for (size_t i = 0; ok && i < numbers_count(&numbers); i++) {
        uint64_t number = *numbers_at(&numbers, i);
        if (number == NOTICE_NUMBER)
            continue;
        struct window window;
        ok = window_open(&window, &layout->segments, number, NULL, error) &&
             add_file(inventory, number, &window, error);
        window_close(&window);
    }
    numbers_free(&numbers);
    return ok;
}

void inventory_free(struct inventory *inventory)
{
    log_files_free(&inventory->files);
    findings_free(&inventory->findings);
}

struct log_file *inventory_find_holder(const struct inventory *inventory, uint64_t number)
{
    const struct log_files *files = &inventory->files;
    for (size_t i = log_files_search(files, number); i < log_files_count(files); i++) {
        struct log_file *file = log_files_at(files, i);
        if (!file->is_replaced)
            return (file->merged_from ? file->merged_from : file->number) <= number ? file : NULL;
    }
    return NULL;
}

void inventory_expect(struct inventory *inventory, log_position position)
{
    struct log_file *file = inventory_find_holder(inventory, position_segment(position));
    if (file && !file->is_end_exact)
        file->known_end = MAX(file->known_end, position_offset(position));
}

uint64_t inventory_bytes_from(const struct inventory *inventory, log_position position)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < log_files_count(&inventory->files); i++) {
        const struct log_file *file = log_files_at(&inventory->files, i);
        if (log_file_is_readable(file) && file->number >= position_segment(position))
            bytes += file->is_end_exact ? file->known_end : file->size;
    }
    return bytes - MIN(bytes, position_offset(position));
}

bool inventory_open_scan(const struct inventory *inventory, const struct log_file *file,
                         uint64_t offset, struct scan *scan, struct error *error)
{
    *scan = (struct scan){
        .salt = file->salt,
        .offset = offset,
        .known_end = file->known_end,
        .limit = file->is_end_exact ? file->known_end : UINT32_MAX,
        .has_batches = !file->merged_from,
    };
    return window_open(&scan->window, &inventory->layout->segments, file->number,
                       inventory->progress, error);
}
