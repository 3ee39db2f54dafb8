/* Remembers where the certificates were set, which are read only after the draft is gone. */
#pragma once

#include "config/draft.h"

void config_keep_places(struct config_draft *draft);
