#include "maintenance/swap.h"

#include <inttypes.h>
#include <stdlib.h>

#include "maintenance/notice.h"
#include "store/recovery.h"

void swap_plan_free(struct swap_plan *plan)
{
    range_set_free(&plan->segments.damaged);
    range_set_free(&plan->checkpoints.damaged);
    buffer_free(&plan->report);
}

bool swap_plan_read(struct slice bytes, struct swap_plan *plan)
{
    struct reader fields = reader_of(bytes);
    plan->segments.first_new = read_varint(&fields);
    range_set_read(&fields, &plan->segments.damaged);
    plan->checkpoints.first_new = read_varint(&fields);
    range_set_read(&fields, &plan->checkpoints.damaged);
    put_bytes(&plan->report, read_rest(&fields));
    return !fields.failed;
}

struct layout swap_staging_of(const struct layout *layout)
{
    struct layout staging = *layout;
    staging.segments.suffix = ".log.repair.tmp";
    staging.checkpoints.suffix = ".checkpoint.repair.tmp";
    return staging;
}

static bool discard_all(const struct directory *directory, struct error *error)
{
    struct numbers numbers = {0};
    bool ok = directory_list(directory, &numbers, error);
    for (size_t i = 0; ok && i < numbers_count(&numbers); i++)
        ok = directory_remove(directory, *numbers_at(&numbers, i), error);
    numbers_free(&numbers);
    directory_discard(directory, directory_spare_path(directory));
    return ok && directory_sync(directory, error);
}

bool swap_discard_staged(const struct layout *layout, struct error *error)
{
    struct layout staging = swap_staging_of(layout);
    return discard_all(&staging.segments, error) && discard_all(&staging.checkpoints, error);
}

/* In the same directory, since only a rename costs no space and can't be half done. */
static struct directory aside_of(const struct directory *directory, const struct swap_plan *plan)
{
    char *path = memory_format("%s/damaged-%" PRIu64, directory->path, plan->segments.first_new);
    return (struct directory){directory->disk, path, directory->suffix};
}

bool swap_commit(const struct layout *layout, const struct swap_plan *plan, struct error *error)
{
    struct buffer fields = {0};
    put_varint(&fields, plan->segments.first_new);
    range_set_put(&fields, &plan->segments.damaged);
    put_varint(&fields, plan->checkpoints.first_new);
    range_set_put(&fields, &plan->checkpoints.damaged);
    put_bytes(&fields, buffer_slice(&plan->report));
    struct layout staging = swap_staging_of(layout);
    bool ok =
        directory_sync(&staging.segments, error) &&
        notice_put_up(layout, "a repair was interrupted; run `stoatmq store repair` to finish it",
                      buffer_slice(&fields), error);
    buffer_free(&fields);
    return ok;
}

/* Removing comes first, because it makes the room that the rest may need. */
static bool clear_old(const struct directory *directory, const struct directory *aside,
                      const struct swap_part *part, struct error *error)
{
    struct numbers numbers = {0};
    struct numbers damaged = {0};
    bool ok = directory_list(directory, &numbers, error);
    for (size_t i = 0; ok && i < numbers_count(&numbers); i++) {
        uint64_t number = *numbers_at(&numbers, i);
        if (range_set_intersects(&part->damaged, range_of_one(number)))
            numbers_push(&damaged, number);
        else if (number != NOTICE_NUMBER && number < part->first_new)
            ok = directory_remove(directory, number, error);
    }
    for (size_t i = 0; ok && i < numbers_count(&damaged); i++)
        ok = directory_create(aside->disk, aside->path, error) &&
             directory_move(directory, aside, *numbers_at(&damaged, i), error) &&
             directory_sync(aside, error);
    numbers_free(&damaged);
    numbers_free(&numbers);
    return ok;
}

static bool swap_directory(const struct directory *staging, const struct directory *directory,
                           const struct swap_plan *plan, const struct swap_part *part,
                           struct buffer *out, struct error *error)
{
    struct directory aside = aside_of(directory, plan);
    bool ok =
        clear_old(directory, &aside, part, error) && directory_move_all(staging, directory, error);
    if (ok && !range_set_is_empty(&part->damaged))
        buffer_printf(out, "The damaged files are kept, unchanged, in %s\n", aside.path);
    free(aside.path);
    return ok;
}

bool swap_finish(const struct layout *layout, const struct swap_plan *plan, struct buffer *out,
                 struct error *error)
{
    struct layout staging = swap_staging_of(layout);
    return swap_directory(&staging.segments, &layout->segments, plan, &plan->segments, out,
                          error) &&
           swap_directory(&staging.checkpoints, &layout->checkpoints, plan, &plan->checkpoints, out,
                          error) &&
           swap_discard_staged(layout, error) && notice_take_down(layout, error);
}
