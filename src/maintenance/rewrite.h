/* Writing a new store that holds what a survey found: compacted segments, a segment for the log to
 * go on from, and two checkpoints. */
#pragma once

#include "maintenance/survey.h"

/* Numbers them from the two given. It uses up the survey's catalog and audit. */
bool rewrite_store(struct survey *survey, const struct layout *target, uint64_t first_segment,
                   uint64_t first_checkpoint, struct error *error);
