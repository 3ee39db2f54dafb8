/* What `stoatmq config show` prints. */
#pragma once

#include "config/draft.h"

/* A line for each value, with where it came from. Secrets are hidden. */
void config_put_listing(struct buffer *out, const struct config_draft *draft);
