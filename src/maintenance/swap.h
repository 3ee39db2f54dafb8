/* Putting a repaired store in the place of the damaged one. The new files are written under names
 * that a broker doesn't read, and with higher numbers than the old. Then a notice goes up with the
 * plan in it. Until that moment the old store is untouched, and after it any run can finish. */
#pragma once

#include "base/range_set.h"
#include "store/segment.h"

/* For one directory. */
struct swap_part {
    uint64_t first_new;
    struct range_set damaged; /* these are kept aside, and the other old files removed */
};

struct swap_plan {
    struct swap_part segments;
    struct swap_part checkpoints;
    struct buffer report;
};

void swap_plan_free(struct swap_plan *plan);
/* From a notice's attachment. Returns false if that is no plan. */
bool swap_plan_read(struct slice bytes, struct swap_plan *plan);

/* Where the new files are written. It borrows from `layout`. */
struct layout swap_staging_of(const struct layout *layout);
bool swap_discard_staged(const struct layout *layout, struct error *error);
bool swap_commit(const struct layout *layout, const struct swap_plan *plan, struct error *error);
/* Appends lines that say where the damaged files went. */
bool swap_finish(const struct layout *layout, const struct swap_plan *plan, struct buffer *out,
                 struct error *error);
