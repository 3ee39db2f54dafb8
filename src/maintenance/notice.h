/* The file that keeps a broker off a store while a repair or a backup has it half done. */
#pragma once

#include "store/segment.h"

/* `reason` is one line, for whoever tries to use the store. */
bool notice_put_up(const struct layout *layout, const char *reason, struct slice attachment,
                   struct error *error);
bool notice_take_down(const struct layout *layout, struct error *error);
/* Fails with its reason if there is a notice. Its attachment then goes to `attachment`, unless that
 * is NULL. */
bool notice_check_absent(const struct layout *layout, struct buffer *attachment,
                         struct error *error);
