/* Making the definitions in a salvaged catalog fit together, so that a broker can load them. */
#pragma once

#include "store/catalog.h"

/* Appends a line to `notes` for each change. Fails if a definition is of an unknown kind. */
bool mend_definitions(struct catalog *catalog, struct buffer *notes, struct error *error);
