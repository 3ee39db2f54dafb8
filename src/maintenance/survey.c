#include "maintenance/survey.h"

#include <errno.h>

#include "maintenance/checkpoints.h"
#include "maintenance/mend.h"
#include "maintenance/offsets.h"

/* With no such directory at all, a wrong path or a missing volume is likelier than a loss. */
bool survey_check_presence(const struct layout *layout, struct error *error)
{
    struct numbers numbers = {0};
    bool has_log = directory_list(&layout->segments, &numbers, error);
    bool is_listed = has_log && directory_list(&layout->checkpoints, &numbers, error);
    bool has_files = numbers_count(&numbers) > 0;
    numbers_free(&numbers);
    if (!is_listed && error->code != ENOENT && error->code != ENOTDIR)
        return false;
    if (!has_files)
        return error_set(error, "there is no store here: %s has no segments",
                         layout->segments.path);
    return is_listed || error_set(error,
                                  "there is no %s; give the configuration that sets meta.path, or "
                                  "if the checkpoints really are gone, make that directory",
                                  layout->checkpoints.path);
}

bool survey_take(struct survey *survey, struct layout *layout, struct progress *progress,
                 struct error *error)
{
    *survey = (struct survey){0};
    struct catalog *catalog = &survey->state.catalog;
    if (!inventory_take(&survey->inventory, layout, progress, error) ||
        !state_rebuild(&survey->state, &survey->inventory, error) ||
        !mend_definitions(catalog, &survey->notes, error))
        return false;
    offsets_heed_groups(catalog);
    if (!audit_run(&survey->audit, &survey->inventory, catalog, error))
        return false;
    offsets_close_holes(catalog, &survey->audit, &survey->notes);
    return true;
}

void survey_free(struct survey *survey)
{
    buffer_free(&survey->notes);
    audit_free(&survey->audit);
    state_free(&survey->state);
    inventory_free(&survey->inventory);
}

uint64_t survey_lost_count(const struct survey *survey)
{
    uint64_t count = 0;
    map_for_each(struct audited_lane, audited, &survey->audit.lanes)
        for (size_t i = 0; !lane_id_is_body(audited->id) && i < losses_count(&audited->losses); i++)
            count += losses_at(&audited->losses, i)->count;
    return count;
}

bool survey_is_sound(const struct survey *survey)
{
    return findings_count(&survey->inventory.findings) == 0 &&
           findings_count(&survey->state.checkpoint_findings) == 0 && survey->notes.size == 0 &&
           survey_lost_count(survey) == 0;
}
