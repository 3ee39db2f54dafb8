/* Reads Java's properties files. */
#pragma once

#include "config/draft.h"

/* `text` is what config_decode has made. `path` must outlive the draft. */
void config_properties_apply(struct config_draft *draft, const char *path, struct slice text);
