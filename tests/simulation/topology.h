/* Declares, binds, purges and deletes, in the broker and in the model. Each is confirmed once its
 * position is committed. No paused session may have a change pending in the slot. */
#pragma once

#include "world.h"

/* NULL if the broker has none in that slot. */
struct queue *topology_find(const struct world *world, enum slot slot);

void topology_declare(struct world *world, enum slot slot);
/* The dead letters' queue to their exchange, and any other to the fan-out. */
void topology_bind(struct world *world, enum slot slot);
void topology_purge(struct world *world, enum slot slot);
/* It must have no subscriber. */
void topology_delete(struct world *world, enum slot slot);
