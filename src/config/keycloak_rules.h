/* The rules that tie the settings of `keycloak` together, and the defaults that follow. */
#pragma once

#include "config/draft.h"

void config_settle_keycloak(struct config_draft *draft);

/* Gives an empty `*vhost` the value `fallback`. Any other must be in `vhosts`. */
void config_settle_vhost(struct config_draft *draft, char **vhost, const char *fallback);
