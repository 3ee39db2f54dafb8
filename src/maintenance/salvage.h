/* Building a catalog from records of which some may be missing. What a record refers to and the
 * catalog lacks is made up, so that the store's own code can take the record in. */
#pragma once

#include "store/checkpoint.h"

enum {
    DEFINITION_LOST = 0 /* the kind of one that is known only from its lanes */
};

/* Finds it, or adds it with nothing but its number. */
struct segment *salvage_open_segment(struct catalog *catalog, uint64_t number);
/* Counts the numbers that the lane has yet to reach, below `end`, as live. */
void salvage_keep_hole(struct store_lane *lane, uint64_t end);
/* Like record_apply. With `keeps_holes`, the numbers that a lane skips count as live. */
bool salvage_apply(struct catalog *catalog, struct segment *segment, const struct record *record,
                   bool keeps_holes, struct error *error);
bool salvage_load(struct checkpoint *checkpoint, struct catalog *catalog,
                  const struct record *record, struct error *error);
/* Adds what the remains of a checkpoint know to a catalog that has replayed past it. */
void salvage_overlay(struct catalog *catalog, const struct catalog *remains,
                     const struct range_set *undefined_ids);

static inline struct definition *salvage_find_definition(const struct catalog *catalog, uint64_t id)
{
    return map_get(&catalog->definitions, map_key_of_id(&id));
}
