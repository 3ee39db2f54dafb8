/* Times as text, from and to milliseconds since the Unix epoch. */
#pragma once

#include "base/buffer.h"

/* Reads a time such as 2026-03-01T12:00:00.5+01:00. One before the Unix epoch reads as 0. */
bool rfc3339_parse(struct slice text, uint64_t *wall_ms);
/* In UTC, with milliseconds. */
void rfc3339_put(struct buffer *out, uint64_t wall_ms);
