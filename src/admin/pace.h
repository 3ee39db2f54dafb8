/* Long answers are made in slices of a millisecond or two. However many are under way, the loop
 * has a turn between two slices. */
#pragma once

#include "admin/admin.h"

enum {
    /* A slice also ends once it has written this much. */
    PART_MAX_BYTES = 256 * KIB
};

struct pace {
    struct admin *admin;
    uint64_t ends_ms; /* 0 right after another slice */
    unsigned step_count;
};

/* Right after another's slice, it allows only a few steps. */
struct pace pace_begin(struct admin *admin);
/* Ask before each step, which should take some microseconds. */
bool pace_allows(struct pace *pace);
/* After a step that may have taken far longer. */
void pace_note_long_step(struct pace *pace);
