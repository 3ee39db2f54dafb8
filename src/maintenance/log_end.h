/* Finding where the log ends, whatever damage lies before that. The rule is recovery's: the first
 * broken batch that nothing calls synced is a torn write, and the log ends in front of it. */
#pragma once

#include "maintenance/inventory.h"

/* Sets `end` and `is_torn`, and the ends of the last files. All below `synced` is known to have
 * been on disk. */
bool log_end_find(struct inventory *inventory, log_position synced, struct error *error);
