/* What `status` borrows from `queues`. */
#pragma once

#include "cli/sheet.h"

/* Of a list of queues. */
extern const struct column queue_columns[];
