/* The rules that tie the settings of a route together, and the defaults that follow. */
#pragma once

#include "config/draft.h"

/* After config_settle_keycloak. */
void config_settle_routes(struct config_draft *draft);
