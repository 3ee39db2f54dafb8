/* Applying a record that another process wrote. */
#pragma once

#include "store/catalog.h"

/* Leaves out what went to volatile lanes. */
bool record_apply(struct catalog *catalog, struct segment *segment, const struct record *record,
                  struct error *error);
