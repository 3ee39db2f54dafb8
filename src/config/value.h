/* One setting's value: reading it from text, and saying what it may be. */
#pragma once

#include "base/buffer.h"
#include "config/settings.h"

/* Replaces the setting's field in `record`, or returns false and leaves it alone.
 * Not for sections and lists. */
bool setting_parse_value(const struct setting *setting, struct slice text, void *record);

/* Appends words that can follow "use", such as "json or plain". */
void setting_put_allowed(struct buffer *line, const struct setting *setting);
/* Appends the names of a section's or list's children, as "a, b or c". */
void setting_put_keys(struct buffer *line, const struct setting *parent);
