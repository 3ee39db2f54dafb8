#include "maintenance/copy.h"

#include <errno.h>

#include "maintenance/checkpoints.h"
#include "maintenance/log_end.h"

enum {
    STEP_BYTES = MIB,
    /* Syncing as it goes keeps the broker's own syncs from waiting behind a mass of ours. */
    SYNC_INTERVAL_BYTES = 16 * MIB,
    LISTING_ATTEMPTS_MAX = 1000,
};

static bool copy_file(struct window *window, uint64_t end, const struct directory *target,
                      uint64_t number, struct findings *findings, struct error *error)
{
    struct file file;
    bool ok = file_open(&file, target->disk, directory_path_of(target, number), DISK_WRITE, error);
    for (uint64_t at = 0; ok && at < MIN(end, window->file_size); at += STEP_BYTES)
        ok = file_write(&file, at, window_view(window, at, MIN(end - at, (uint64_t)STEP_BYTES)),
                        error) &&
             ((at + STEP_BYTES) % SYNC_INTERVAL_BYTES != 0 || file_sync(&file, error));
    ok = ok && file_sync(&file, error);
    file_close(&file);
    findings_add_unreadable(findings, number, window);
    return ok;
}

struct open_checkpoints {
    size_t count;
    uint64_t numbers[KEPT_CHECKPOINTS];
    struct window windows[KEPT_CHECKPOINTS];
};

static void close_checkpoints(struct open_checkpoints *open)
{
    while (open->count > 0)
        window_close(&open->windows[--open->count]);
}

static bool open_checkpoints(const struct directory *source, struct open_checkpoints *open,
                             struct error *error)
{
    struct numbers numbers = {0};
    close_checkpoints(open);
    bool ok = checkpoints_list(source, &numbers, error);
    for (; ok && open->count < KEPT_CHECKPOINTS && numbers_count(&numbers) > 0; open->count++) {
        uint64_t number = open->numbers[open->count] = numbers_pop_last(&numbers);
        ok = window_open(&open->windows[open->count], source, number, NULL, error);
    }
    numbers_free(&numbers);
    return ok;
}

/* The broker may remove one between the listing and the opening. */
static bool copy_checkpoints(const struct directory *source, const struct directory *target,
                             struct buffer *out, struct error *error)
{
    struct open_checkpoints open = {0};
    struct findings findings = {0};
    bool ok = open_checkpoints(source, &open, error);
    for (int attempt = 1; !ok && error->code == ENOENT && attempt < LISTING_ATTEMPTS_MAX; attempt++)
        ok = open_checkpoints(source, &open, error);
    for (size_t i = 0; ok && i < open.count; i++)
        ok = copy_file(&open.windows[i], UINT64_MAX, target, open.numbers[i], &findings, error);
    findings_put(out, source, &findings);
    findings_free(&findings);
    close_checkpoints(&open);
    return ok && directory_sync(target, error);
}

static bool copy_segment(const struct inventory *inventory, const struct log_file *file,
                         const struct directory *target, struct findings *findings,
                         struct error *error)
{
    struct scan scan;
    struct record record;
    bool ok = inventory_open_scan(inventory, file, BLOCK_BYTES, &scan, error);
    /* Where its end isn't known, a scan finds it, and has then counted the file as progress. */
    while (ok && !file->is_end_exact && file->header != HEADER_LOST &&
           scan_next(&scan, &record) != SCAN_END)
        continue;
    scan.window.counted_end = file->is_end_exact ? 0 : UINT64_MAX;
    uint64_t end = file->header == HEADER_LOST ? UINT64_MAX : scan.known_end;
    ok = ok && copy_file(&scan.window, end, target, file->number, findings, error);
    window_close(&scan.window);
    return ok;
}

static bool is_unused(const struct inventory *inventory, const struct log_file *file)
{
    return file->number > position_segment(inventory->end) && file->header == HEADER_SOUND;
}

/* The segments are listed after the checkpoints are opened, so they reach at least as far. */
bool copy_store(struct layout *source, const struct layout *target, struct progress *progress,
                struct buffer *out, struct error *error)
{
    struct inventory inventory = {0};
    struct findings findings = {0};
    bool ok = copy_checkpoints(&source->checkpoints, &target->checkpoints, out, error) &&
              inventory_take(&inventory, source, progress, error) &&
              log_end_find(&inventory, 0, error);
    progress_begin(progress, "copying", inventory_bytes_from(&inventory, 0));
    for (size_t i = 0; ok && i < log_files_count(&inventory.files); i++) {
        const struct log_file *file = log_files_at(&inventory.files, i);
        if (!file->is_replaced && !is_unused(&inventory, file))
            ok = copy_segment(&inventory, file, &target->segments, &findings, error);
    }
    findings_put(out, &source->segments, &findings);
    findings_free(&findings);
    inventory_free(&inventory);
    return ok && directory_sync(&target->segments, error);
}
