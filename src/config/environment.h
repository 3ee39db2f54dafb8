/* Settings from variables: STOATMQ_<SECTION>_<KEY> for any that is not in a list of maps, and
 * KubeMQ's names for those that the table gives one. A variable named kete.… is a key with dots. */
#pragma once

#include "config/draft.h"

/* `variables` are NAME=value, and end with NULL. */
void config_environment_apply(struct config_draft *draft, char *const *variables);
