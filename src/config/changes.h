/* What a reload can't apply. */
#pragma once

#include "config/config.h"

/* Appends the keys, between commas, that differ and that only a restart applies. */
void config_put_restart_keys(struct buffer *out, const struct config *running,
                             const struct config *wanted);
