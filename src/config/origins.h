/* Where a draft's values came from, for the rules that judge them. */
#pragma once

#include "config/draft.h"

/* `field` must be one of the draft's values, or the pointer to a list's items. */
const struct config_origin *config_draft_origin(const struct config_draft *draft,
                                                const void *field);

/* Where the user has given the text a value, right or wrong; NULL if it is empty. */
const struct config_origin *config_draft_find_text(const struct config_draft *draft,
                                                   char *const *field);
/* Likewise, for the text or else the file. */
const struct config_origin *config_draft_find_pem(const struct config_draft *draft,
                                                  const struct pem_config *pem);
/* Where the user has given the setting, or the first below it; or NULL. */
const struct config_origin *config_draft_find_given(const struct config_draft *draft,
                                                    const struct setting *setting,
                                                    const void *record);

/* For two settings of which only one may be set. */
void config_report_rivals(const struct config_draft *draft, const struct config_origin *origin,
                          const struct config_origin *rival);
/* Names the setting for a problem at `place`, with as much of its own place as differs. */
void config_put_origin(struct buffer *line, const struct config_origin *origin,
                       const char *default_name, struct config_place place);
