/* What `stoatmq config reference` prints, and docs/settings.md holds. */
#pragma once

#include "base/buffer.h"

/* In Markdown. */
void config_put_reference(struct buffer *out);
