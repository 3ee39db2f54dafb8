/* Comparing text as people type it: letter case and the spaces around it don't count. */
#pragma once

#include "base/slice.h"

struct slice config_text_trim(struct slice text);
bool config_text_starts_with(struct slice text, const char *prefix);
/* As slice_spells, but `text` may leave out the underscores of `name`, or have dashes for them. */
bool config_text_is_key(struct slice text, const char *name);

/* How many slips of a finger turn `word` into `text`, or SIZE_MAX if `text` is too far from
 * `word` to be a misspelling of it. */
size_t config_text_typos(struct slice text, const char *word);
