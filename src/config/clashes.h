/* No two ports may take the same number on addresses that overlap. */
#pragma once

#include "config/draft.h"

void config_check_clashes(const struct config_draft *draft);
