#include "maintenance/log_end.h"

/* Raises `*synced` to what the file's batches vouch for, and `*traces_end` to where they end. */
static bool find_vouched(struct inventory *inventory, const struct log_file *file,
                         log_position *synced, uint64_t *traces_end, struct error *error)
{
    struct scan scan;
    struct record record;
    struct batch_header batch;
    bool ok = inventory_open_scan(inventory, file, BLOCK_BYTES, &scan, error);
    for (enum scan_step step; ok && (step = scan_next(&scan, &record)) != SCAN_END;)
        if (step == SCAN_RECORD && batch_header_read(&record, &batch))
            *synced = MAX(*synced, batch.synced);
    *traces_end = scan.known_end;
    /* What can't be read may have been whole, and must not pass for torn. */
    if (range_set_intersects(&scan.window.unreadable, (struct range){0, *traces_end + 1}))
        *synced = MAX(*synced, position_of(file->number, (uint32_t)*traces_end));
    findings_add_unreadable(&inventory->findings, file->number, &scan.window);
    window_close(&scan.window);
    return ok;
}

/* It reads anew, because a running broker may have completed a batch and vouched for it since. */
static bool pass_whole_batches(struct inventory *inventory, const struct log_file *file,
                               uint64_t *end, struct error *error)
{
    struct scan scan;
    struct record record;
    struct batch_header batch = {0};
    bool ok = inventory_open_scan(inventory, file, *end, &scan, error);
    while (ok && scan_next(&scan, &record) == SCAN_RECORD) {
        if (record.offset == *end && !batch_header_read(&record, &batch))
            break;
        if (scan.offset == *end + batch.size)
            *end = scan.offset;
    }
    window_close(&scan.window);
    return ok;
}

static bool end_in(struct inventory *inventory, struct log_file *file, log_position synced,
                   struct error *error)
{
    uint64_t traces_end = file->known_end;
    uint64_t end =
        MAX(synced, position_of(file->number, BLOCK_BYTES)) - position_of(file->number, 0);
    end = MIN(end, traces_end);
    if (!pass_whole_batches(inventory, file, &end, error))
        return false;
    file->known_end = end;
    inventory->is_torn = end < traces_end;
    inventory->end = position_of(file->number, (uint32_t)end);
    return true;
}

bool log_end_find(struct inventory *inventory, log_position synced, struct error *error)
{
    inventory_expect(inventory, synced);
    for (size_t i = log_files_count(&inventory->files); i-- > 0;) {
        struct log_file *file = log_files_at(&inventory->files, i);
        if (!log_file_is_readable(file))
            continue;
        inventory->end = position_of(file->number, (uint32_t)file->known_end);
        if (file->is_end_exact)
            return true;
        progress_begin(inventory->progress, "finding the end of the log", file->size);
        if (!find_vouched(inventory, file, &synced, &file->known_end, error))
            return false;
        file->is_end_exact = true;
        /* Otherwise it was made ahead of need. */
        if (file->known_end > BLOCK_BYTES)
            return end_in(inventory, file, synced, error);
    }
    return true;
}
