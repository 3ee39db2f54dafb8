/* One setting's value: reading it from text, writing it, and comparing it. */
#pragma once

#include "base/buffer.h"
#include "config/setting.h"

/* Replaces the setting's field in `record`, or returns false and leaves it alone.
 * Not for sections and lists. */
bool setting_parse_value(const struct setting *setting, struct slice text, void *record);

/* Appends, in brackets, what is wrong with a text that was refused, if there is more to say. */
void setting_put_fault(struct buffer *line, const struct setting *setting, struct slice text);
/* Appends it as a file could have it, even if it is a secret. Not for sections and lists. */
void setting_put_value(struct buffer *line, const struct setting *setting, const void *record);
/* Not for lists, nor for what holds one. */
bool setting_is_equal(const struct setting *setting, const void *record, const void *other);
