#include <errno.h>

#include "base/random.h"
#include "maintenance/notice.h"
#include "maintenance/report.h"
#include "maintenance/rewrite.h"
#include "maintenance/swap.h"
#include "maintenance/tools.h"
#include "store/locks.h"
#include "store/member.h"

static void make_plan(struct swap_plan *plan, const struct survey *survey)
{
    const struct log_file *last = log_files_last(&survey->inventory.files);
    plan->segments.first_new = (last ? last->number : 0) + 1;
    plan->checkpoints.first_new = survey->state.highest_checkpoint + 1;
    findings_list_files(&survey->inventory.findings, &plan->segments.damaged);
    findings_list_files(&survey->state.checkpoint_findings, &plan->checkpoints.damaged);
    /* Without a checkpoint it has had to guess, so nothing is deleted. */
    if (survey->state.base.position == 0 && last)
        range_set_add(&plan->segments.damaged, (struct range){1, last->number + 1});
    /* What passes for a torn write may be damage too. */
    if (survey->inventory.is_torn)
        range_set_add(&plan->segments.damaged,
                      range_of_one(position_segment(survey->inventory.end)));
    report_put_damage(&plan->report, survey);
    buffer_printf(&plan->report, "Kept from ");
    report_put_summary(&plan->report, survey);
}

static bool stage(struct tool_run *run, struct survey *survey, const struct swap_plan *plan,
                  struct error *error)
{
    if (!survey->inventory.has_id)
        random_fill(&run->layout.id, sizeof run->layout.id);
    struct layout staging = swap_staging_of(&run->layout);
    if (directory_create(staging.checkpoints.disk, staging.checkpoints.path, error) &&
        swap_discard_staged(&run->layout, error) &&
        rewrite_store(survey, &staging, plan->segments.first_new, plan->checkpoints.first_new,
                      error) &&
        member_remove(staging.segments.disk, run->data_dir, error) &&
        swap_commit(&run->layout, plan, error))
        return true;
    struct error ignored;
    if (!notice_check_absent(&run->layout, NULL, &ignored))
        return false;
    swap_discard_staged(&run->layout, &ignored);
    if (!error_is_lack_of_space(error))
        return error_wrap(error, "the store is left as it was");
    return error_wrap(error, "the store is left as it was, since a repair needs about %zu MiB free",
                      (size_t)(survey->audit.record_bytes / MIB + 1));
}

static bool finish(struct tool_run *run, const struct swap_plan *plan, struct error *error)
{
    put_bytes(&run->out, buffer_slice(&plan->report));
    if (!swap_finish(&run->layout, plan, &run->out, error))
        return error_wrap(error, "the repair is unfinished, and has to be run again");
    buffer_printf(&run->out, "The store is repaired.\n");
    return true;
}

static bool repair_anew(struct tool_run *run, struct swap_plan *plan, struct error *error)
{
    struct survey survey;
    bool ok = survey_take(&survey, &run->layout, &run->progress, error);
    if (ok && survey_is_sound(&survey)) {
        report_put_damage(&run->out, &survey);
        buffer_printf(&run->out, "The store is sound, and nothing was changed: ");
        report_put_summary(&run->out, &survey);
    } else if (ok) {
        make_plan(plan, &survey);
        ok = stage(run, &survey, plan, error) && finish(run, plan, error);
    }
    survey_free(&survey);
    return ok;
}

static bool repair_locked(struct tool_run *run, struct error *error)
{
    struct swap_plan plan = {0};
    struct buffer attachment = {0};
    bool ok = false;
    if (notice_check_absent(&run->layout, &attachment, error)) {
        ok = repair_anew(run, &plan, error);
    } else if (swap_plan_read(buffer_slice(&attachment), &plan)) {
        buffer_printf(&run->out, "Finishing a repair that was interrupted.\n");
        ok = finish(run, &plan, error);
    }
    buffer_free(&attachment);
    swap_plan_free(&plan);
    return ok;
}

bool tool_repair(struct tool_run *run, struct error *error)
{
    struct store_locks locks = {0};
    int backup_lock = -1;
    bool ok = survey_check_presence(&run->layout, error) &&
              store_locks_take_existing(&locks, run->data_dir, &run->layout, error) &&
              segments_lock(&run->layout, &backup_lock, error) && repair_locked(run, error);
    if (!ok && error->code == EWOULDBLOCK)
        error_prefix(error, "a repair needs the store to itself, with no broker or backup running");
    segments_unlock(&run->layout, backup_lock);
    store_locks_release(&locks);
    return ok;
}
