/* The rules that tie settings to each other. They are checked once every source is applied. */
#pragma once

#include "config/draft.h"

/* Works out the memory marks that nobody has set, for a process with that limit. */
void config_rules_derive_marks(struct config_draft *draft, uint64_t memory_limit_bytes);

/* Passes over values that were refused, so that one mistake makes one problem. */
void config_rules_check(struct config_draft *draft);
