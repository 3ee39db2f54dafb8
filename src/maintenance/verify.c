#include <errno.h>

#include "maintenance/notice.h"
#include "maintenance/report.h"
#include "maintenance/tools.h"
#include "store/locks.h"

static bool judge(struct tool_run *run, struct error *error)
{
    struct survey survey;
    bool ok = survey_take(&survey, &run->layout, &run->progress, error);
    if (ok) {
        ok = survey_is_sound(&survey) ||
             error_set_code(error, STORE_DAMAGED, "the store is damaged; " REPAIR_ADVICE);
        report_put_damage(&run->out, &survey);
        buffer_printf(&run->out, ok ? "The store is sound: " : "Readable: ");
        report_put_summary(&run->out, &survey);
    }
    survey_free(&survey);
    return ok;
}

bool tool_verify(struct tool_run *run, struct error *error)
{
    struct store_locks locks = {0};
    bool ok = survey_check_presence(&run->layout, error) &&
              store_locks_take_existing(&locks, run->data_dir, &run->layout, error) &&
              notice_check_absent(&run->layout, NULL, error) && judge(run, error);
    if (!ok && error->code == EWOULDBLOCK) {
        struct error cause = *error;
        error_format(error, cause.code,
                     "%s; stop it, or run `stoatmq backup DIR`, which verifies the copy it makes",
                     cause.message);
    }
    store_locks_release(&locks);
    return ok;
}
