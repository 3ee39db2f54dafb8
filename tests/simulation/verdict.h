/* Judges what a recovery brought back.
 *
 * A change must have happened if it was promised, or if something that only it could cause was
 * found. The recovery is right if all the effects of all those changes are there. That one rule
 * covers lost messages, messages that return, and groups that survive in part. */
#pragma once

#include "config/config.h"
#include "model.h"
#include "tally.h"

struct outage {
    bool has_lost_cache; /* false if only the process died */
    /* When the writing thread last had the chance to do all that was due. */
    uint64_t caught_up_ms;
};

/* The model's `is_found` marks must be set. Fails the run, or returns. */
void verdict_reach(struct model *model, const struct flush_config *flush,
                   const struct outage *outage, struct tally *tally);
