/* The rules that tie the settings of `cluster` together, and the defaults that follow. */
#pragma once

#include "config/draft.h"

void config_settle_cluster(struct config_draft *draft);
