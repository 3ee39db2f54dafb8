/* Closing the holes in streams, whose readers expect every offset from the first to the last.
 * The messages before a hole move up. So the next offset stays what it was, and a reader that has
 * remembered an offset may see messages again, but misses none. */
#pragma once

#include "maintenance/audit.h"

/* A group may know of messages at the end of its stream that the log no longer does. Call this
 * before the audit, which then misses them. */
void offsets_heed_groups(struct catalog *catalog);
/* Moves the groups as their messages will, and appends a line to `notes` for each such stream. */
void offsets_close_holes(struct catalog *catalog, const struct audit *audit, struct buffer *notes);
/* The offset that a stream's first message gets. The others follow it. */
uint64_t offsets_first(const struct audited_lane *stream);
