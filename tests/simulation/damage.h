/* Flipped bits, planted while no process runs. Each function does nothing if it finds no place. */
#pragma once

#include "world.h"

/* The store must get by with these two for good, and lose nothing. */
void damage_newest_checkpoint(struct world *world);
/* One from before both checkpoints. Any later one is replayed, like the records around it. */
void damage_index(struct world *world);

/* Flips a bit in a record that a later batch calls synced, since damage in any other looks like a
 * torn write. Then starts the broker, and checks that it reports the damage if it needs the record
 * and never delivers it. With the bit restored, nothing may be lost.
 * Returns whether it did so, and then the broker runs and has been audited. */
bool damage_record_and_recover(struct world *world);
