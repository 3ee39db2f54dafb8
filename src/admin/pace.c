#include "admin/pace.h"

enum {
    SLICE_MS = 2,
    STEPS_PER_CHECK = 32,
};

static uint64_t read_clock_ms(void)
{
    struct clock clock;
    clock_update(&clock);
    return clock.now_ms;
}

struct pace pace_begin(struct admin *admin)
{
    uint64_t now_ms = read_clock_ms();
    return (struct pace){admin, now_ms < admin->rested_ms ? 0 : now_ms + SLICE_MS, 0};
}

bool pace_allows(struct pace *pace)
{
    if ((pace->step_count + 1) % STEPS_PER_CHECK == 0) {
        uint64_t now_ms = read_clock_ms();
        if (now_ms >= pace->ends_ms) {
            if (pace->ends_ms > 0)
                pace->admin->rested_ms = now_ms + 1;
            return false;
        }
    }
    pace->step_count++;
    return true;
}

void pace_note_long_step(struct pace *pace)
{
    pace->step_count = STEPS_PER_CHECK - 1;
}
