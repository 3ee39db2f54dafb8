/* All that can be learnt about a store by reading it: its damage, and what a repair would keep. */
#pragma once

#include "maintenance/audit.h"
#include "maintenance/state.h"

struct survey {
    struct inventory inventory;
    struct state state; /* with its definitions mended */
    struct audit audit;
    struct buffer notes; /* lines about what a repair changes, beside losing messages */
};

/* Fails if there is no store, before anything is locked or made. */
bool survey_check_presence(const struct layout *layout, struct error *error);
/* Damage is no failure. Needs survey_free in any case. */
bool survey_take(struct survey *survey, struct layout *layout, struct progress *progress,
                 struct error *error);
void survey_free(struct survey *survey);
bool survey_is_sound(const struct survey *survey);
/* The number of live messages that are not there, or not whole. */
uint64_t survey_lost_count(const struct survey *survey);
