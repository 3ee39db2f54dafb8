/* Numbers with units, as in "10_000", "1.5 GiB" and "1m30s". */
#pragma once

#include "base/buffer.h"

/* Each returns false for text that is malformed, ambiguous or beyond 64 bits. */
bool quantity_parse_number(struct slice text, uint64_t *number);
bool quantity_parse_size(struct slice text, uint64_t *size_bytes);
bool quantity_parse_duration(struct slice text, uint64_t *duration_ms);
/* Also bare digits, as seconds, and ISO 8601, as in "PT1M30S". */
bool quantity_parse_java_duration(struct slice text, uint64_t *duration_ms);
/* From 0 to 1, as in "0.25" or "25e-2". Leaves `*fraction` alone on failure. */
bool quantity_parse_fraction(struct slice text, double *fraction);

/* In the largest unit that is exact. */
void quantity_put_size(struct buffer *line, uint64_t size_bytes);
void quantity_put_duration(struct buffer *line, uint64_t duration_ms);
