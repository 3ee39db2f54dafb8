/* What a setting may be, in words for an error. */
#pragma once

#include "config/setting.h"

/* Appends words that can follow "use", such as "json or plain". */
void setting_put_allowed(struct buffer *line, const struct setting *setting);
/* Appends the names of a section's or list's children, as "a, b or c". */
void setting_put_keys(struct buffer *line, const struct setting *parent);
