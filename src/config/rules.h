/* The rules that tie settings to each other. They are checked once every source is applied. */
#pragma once

#include "config/draft.h"

/* Passes over values that were refused, so that one mistake makes one problem. */
void config_rules_check(struct config_draft *draft);
