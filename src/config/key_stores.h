/* The rules for the TLS settings of a connection that we open. */
#pragma once

#include "base/error.h"
#include "config/draft.h"

extern const char *const key_store_foreign_keys[];

bool key_store_check_kind(struct slice kind, struct error *error);

/* Also reads the files of passwords. `how_to_enable` follows "without" in a warning. */
void config_settle_client_tls(struct config_draft *draft, struct client_tls_config *tls,
                              const char *how_to_enable);
