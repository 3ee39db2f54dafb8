/* Settings that have several keys, such as flow.high_gb and flow.bytes_high_wm. All of them fill
 * one field, so a later source wins whichever it uses. What is left is to judge those that one
 * source gives together: they must agree, unless one yields to the other. */
#pragma once

#include "config/draft.h"

/* To be called after each source. */
void config_forms_settle(struct config_draft *draft);
