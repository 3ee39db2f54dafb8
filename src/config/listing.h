/* Every setting by its whole key: for showing a configuration, for comparing two, and as a manual.
 */
#pragma once

#include "config/draft.h"

/* A line for each value, with where it came from. Secrets are hidden. */
void config_put_listing(struct buffer *out, const struct config_draft *draft);
/* The keys, between commas, that differ and that only a restart applies. */
void config_put_restart_keys(struct buffer *out, const struct config *running,
                             const struct config *wanted);
/* The reference page, in Markdown. */
void config_put_reference(struct buffer *out);
