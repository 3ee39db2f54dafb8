/* Reading a checkpoint back. These calls block. */
#pragma once

#include "store/checkpoint.h"

/* Reads `checkpoint->number` into a catalog that holds only segments. */
bool checkpoint_load(const struct layout *layout, struct checkpoint *checkpoint,
                     struct catalog *catalog, struct error *error);

/* Takes in one record, for a caller that walks the file itself. `open_segment` supplies each
 * segment that the record names. */
bool checkpoint_load_record(struct checkpoint *checkpoint, struct catalog *catalog,
                            const struct record *record,
                            struct segment *(*open_segment)(struct catalog *, uint64_t number),
                            struct error *error);

/* Of a lane's `live` numbers, those within `extent` were written to `segment`. */
typedef void extent_visitor(void *context, uint64_t lane, const struct range_set *live,
                            uint64_t segment, struct range extent);

bool checkpoint_visit_extents(const struct layout *layout, uint64_t number, extent_visitor *visit,
                              void *context, struct error *error);
