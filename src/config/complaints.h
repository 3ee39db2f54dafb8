/* What is said about an entry that the settings table refuses. Each problem calls it by the
 * draft's current path. */
#pragma once

#include "config/draft.h"

/* Adds to the current path, and returns the size to cut it back to. */
size_t config_enter_key(struct config_draft *draft, struct slice key);
/* Reports the current path followed by `complaint`, which it frees. */
void config_report(struct config_draft *draft, struct config_place place, struct buffer *complaint);
void config_report_value(struct config_draft *draft, const struct setting *setting,
                         const struct config_entry *entry);
void config_report_unknown(struct config_draft *draft, const struct setting *parent,
                           const struct config_entry *entry);
void config_report_repeated(struct config_draft *draft, const struct config_entry *entry,
                            const struct config_entry *earlier);
void config_report_missing(struct config_draft *draft, const struct setting *setting,
                           struct config_place place);
