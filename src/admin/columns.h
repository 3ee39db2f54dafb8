/* Picking from the JSON that we have written. A column is a name, or names joined by dots. */
#pragma once

#include "base/buffer.h"

/* Empty if `json` has no such column. */
struct slice columns_find(struct slice json, struct slice column);
/* Appends `json` with only `columns`, which commas set apart. Without any, it has all. */
void columns_put(struct buffer *out, struct slice json, struct slice columns);
