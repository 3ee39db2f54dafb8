/* Space held back in a file, so that a full disk can be drained. It is given up piece by piece,
 * just when a piece is needed, since whatever filled the disk may take what lies free.
 * These calls block, and belong to the upkeep thread. */
#pragma once

#include "store/file.h"

/* Takes what it can, up to `size_bytes`. Returns whether it has all of that. */
bool reserve_fill(const struct directory *directory, uint64_t size_bytes, struct error *error);
uint64_t reserve_size(const struct directory *directory);
/* After `error`: if that was a lack of space, gives up `size_bytes`, but keeps `kept_bytes`.
 * Returns whether it is worth trying again. */
bool reserve_draw(const struct directory *directory, const struct error *error, uint64_t size_bytes,
                  uint64_t kept_bytes);
