#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "maintenance/copy.h"
#include "maintenance/notice.h"
#include "maintenance/report.h"
#include "maintenance/tools.h"
#include "store/locks.h"

#define UNFINISHED "this backup was never completed; delete it, and take another"

struct hold {
    struct file backup_lock;
    struct store_locks store_locks;
};

/* A store without the lock file is one that no broker runs on, and so it must remain. */
static bool hold_segments(struct hold *hold, const struct tool_run *run, struct error *error)
{
    const struct directory *directory = &run->layout.segments;
    if (!file_open(&hold->backup_lock, directory->disk,
                   directory_path_named(directory, BACKUP_LOCK_NAME), DISK_READ, error))
        return error->code == ENOENT &&
               (store_locks_take_existing(&hold->store_locks, run->data_dir, &run->layout, error) ||
                error_wrap(error, "%s has no " BACKUP_LOCK_NAME, directory->path));
    return TEMP_FAILURE_RETRY(flock(hold->backup_lock.handle, LOCK_SH)) == 0 ||
           error_set_errno(error, errno, "can't lock %s", hold->backup_lock.path);
}

static void release(struct hold *hold)
{
    file_close(&hold->backup_lock);
    store_locks_release(&hold->store_locks);
}

/* The root of a new file system counts as empty. */
static bool check_empty(struct disk *disk, const char *path, struct error *error)
{
    struct buffer names = {0};
    int result = disk->list(disk, path, &names);
    bool is_empty = true;
    for (size_t at = 0; at < names.size; at += strlen((const char *)names.data + at) + 1) {
        const char *name = (const char *)names.data + at;
        is_empty &= !strcmp(name, ".") || !strcmp(name, "..") || !strcmp(name, "lost+found");
    }
    buffer_free(&names);
    if (result < 0 && result != -ENOENT)
        return error_set_errno(error, -result, "can't use %s", path);
    return is_empty || error_set(error, "%s is not empty; name a new or an empty directory", path);
}

static bool prepare(struct store_locks *locks, const char *destination, const struct layout *target,
                    struct error *error)
{
    struct disk *disk = target->segments.disk;
    /* The second look is for another backup that came between the first and the lock. */
    return check_empty(disk, destination, error) && directory_create(disk, destination, error) &&
           store_locks_take_existing(locks, destination, target, error) &&
           check_empty(disk, destination, error) &&
           directory_create(disk, target->segments.path, error) &&
           notice_put_up(target, UNFINISHED, SLICE(""), error) &&
           directory_create(disk, target->checkpoints.path, error);
}

/* A whole copy of a damaged store is worth having, and is as loud about it as the original. */
static bool conclude(struct tool_run *run, const char *destination, struct layout *target,
                     struct error *error)
{
    struct survey survey;
    bool ok =
        survey_take(&survey, target, &run->progress, error) && notice_take_down(target, error);
    if (ok) {
        ok = (survey_is_sound(&survey) && run->out.size == 0) ||
             error_set_code(error, STORE_DAMAGED,
                            "the store is damaged, and so is its copy in %s; " REPAIR_ADVICE,
                            destination);
        report_put_damage(&run->out, &survey);
        buffer_printf(&run->out, ok ? "Backed up to %s: " : "Readable in %s: ", destination);
        report_put_summary(&run->out, &survey);
    }
    survey_free(&survey);
    return ok;
}

bool tool_backup(struct tool_run *run, const char *destination, struct error *error)
{
    struct layout target;
    layout_init(&target, run->layout.segments.disk, destination, NULL, NULL);
    struct hold hold = {0};
    struct store_locks target_locks = {0};
    bool ok = survey_check_presence(&run->layout, error) && hold_segments(&hold, run, error) &&
              notice_check_absent(&run->layout, NULL, error) &&
              prepare(&target_locks, destination, &target, error) &&
              (copy_store(&run->layout, &target, &run->progress, &run->out, error) ||
               error_wrap(error, "the backup in %s is unfinished", destination));
    release(&hold);
    ok = ok && conclude(run, destination, &target, error);
    store_locks_release(&target_locks);
    layout_free(&target);
    return ok;
}
