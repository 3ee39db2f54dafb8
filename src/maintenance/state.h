/* What a store's files add up to, as far as they can be read: the newest sound checkpoint, every
 * sound record after it, and the remains of newer checkpoints. It only reads. */
#pragma once

#include "maintenance/inventory.h"
#include "store/checkpoint.h"

struct state {
    struct catalog catalog;
    struct checkpoint base; /* all zeros if no checkpoint is sound */
    uint64_t highest_checkpoint;
    struct findings checkpoint_findings;
};

/* Fills the empty `state`. It finds the end of the log, and adds the segments that are missing to
 * the inventory's findings. */
bool state_rebuild(struct state *state, struct inventory *inventory, struct error *error);
void state_free(struct state *state);
