/* Replaying the log after a checkpoint, and deciding what the place where that stops means.
 *
 *   at the stop                            meaning      action
 *   the next segment goes on from there    a seam       go on
 *   no trace of a batch                    the end      nothing
 *   a batch that nothing calls synced      torn write   keep the bytes aside, cut, log it
 *   a later batch calls the place synced   corruption   refuse, and touch nothing
 */
#pragma once

#include "base/logger.h"
#include "store/catalog.h"

/* Applies every whole batch after `*position`, and moves that to the end of the log.
 * 0 stands for before the first segment. On success all that was applied is on disk, and no file
 * reaches past the end. Blocks. */
bool replay_log(const struct layout *layout, struct catalog *catalog, const struct logger *logger,
                log_position *position, struct error *error);
