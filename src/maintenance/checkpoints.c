#include "maintenance/checkpoints.h"

#include <errno.h>

#include "maintenance/salvage.h"

bool checkpoints_list(const struct directory *directory, struct numbers *numbers,
                      struct error *error)
{
    return directory_list(directory, numbers, error) || error->code == ENOENT;
}

static bool read_records(struct read_checkpoint *read, struct scan *scan, struct findings *findings,
                         struct error *error)
{
    uint64_t number = read->checkpoint.number;
    size_t count_before = findings_count(findings);
    struct record record = {0};
    enum scan_step step;
    while ((step = scan_next(scan, &record)) != SCAN_END) {
        if (step == SCAN_GAP) {
            findings_add_gap(findings, number, scan, &record);
        } else if (record.type == RECORD_END) {
            break;
        } else if (!salvage_load(&read->checkpoint, &read->catalog, &record, error)) {
            if (error->code != STORE_DAMAGED)
                return error_wrap(error, "%s", scan->window.file.path);
            findings_add(findings, number, (struct range){record.offset, scan->offset},
                         "a record makes no sense", false);
        }
    }
    if (step == SCAN_END && findings_count(findings) == count_before)
        findings_add(findings, number, (struct range){scan->offset, UINT32_MAX},
                     "the file is cut short", false);
    read->is_whole = findings_count(findings) == count_before;
    return true;
}

static bool read_file(struct inventory *inventory, struct read_checkpoint *read, struct scan *scan,
                      struct findings *findings, struct error *error)
{
    uint64_t number = read->checkpoint.number;
    struct file_header header;
    enum header_state state;
    if (!header_make_out(&scan->window, FILE_CHECKPOINT, &header, &state, error) ||
        (header_has_fields(state) &&
         !inventory_check_id(inventory, &header, scan->window.file.path, error)))
        return false;
    findings_add_header(findings, number, state);
    scan->salt = header.salt;
    scan->known_end = scan->limit = scan->window.file_size;
    bool ok = state == HEADER_LOST || read_records(read, scan, findings, error);
    findings_add_unreadable(findings, number, &scan->window);
    return ok;
}

bool checkpoints_read(struct inventory *inventory, struct read_checkpoints *all,
                      struct findings *findings, struct error *error)
{
    const struct directory *directory = &inventory->layout->checkpoints;
    struct numbers numbers = {0};
    bool ok = checkpoints_list(directory, &numbers, error);
    while (ok && numbers_count(&numbers) > 0) {
        struct read_checkpoint read = {.checkpoint.number = numbers_pop_last(&numbers)};
        struct scan scan = {.offset = FILE_HEADER_BYTES};
        ok = window_open(&scan.window, directory, read.checkpoint.number, NULL, error) &&
             read_file(inventory, &read, &scan, findings, error);
        window_close(&scan.window);
        read_checkpoints_push(all, read);
    }
    numbers_free(&numbers);
    findings_sort(findings);
    return ok;
}

void checkpoints_free(struct read_checkpoints *all)
{
    for (size_t i = 0; i < read_checkpoints_count(all); i++)
        catalog_free(&read_checkpoints_at(all, i)->catalog);
    read_checkpoints_free(all);
}
