/* Someone else who fills the disk, and the promise that the broker gets out of that unaided. */
#pragma once

#include "world.h"

/* Takes all of the free space but a little. */
void filler_arrive(struct world *world);
void filler_leave(struct world *world);

/* Fills the disk until publishers are blocked, and crashes. With the filler still there, the broker
 * must start, let its queues be drained, and then take publishes again. No fault may be armed. */
void full_disk_drill(struct world *world);
