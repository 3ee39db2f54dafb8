/* Guesses what was meant by a key that the table lacks. */
#pragma once

#include "base/buffer.h"
#include "config/settings.h"

/* Appends advice about `key`, which was found among the children of `parent`. */
void setting_put_suggestion(struct buffer *line, const struct setting *parent, struct slice key);
