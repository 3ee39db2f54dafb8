/* A secret that is given either itself, or as the name of a file. */
#pragma once

#include "config/draft.h"

/* Puts what the file holds, if one is named, into `*secret`. Returns the origin of whichever was
 * given, right or wrong, or NULL. */
const struct config_origin *config_read_secret(struct config_draft *draft, char **secret,
                                               char *const *path);
