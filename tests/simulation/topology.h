/* Declares, binds, purges and deletes, in the broker and in the model. Each is confirmed once its
 * position is committed. No paused session may have a change pending in the slot. */
#pragma once

#include "broker/policy.h"
#include "world.h"

/* NULL if the broker has none in that slot. */
struct queue *topology_find(const struct world *world, enum slot slot);

void topology_declare(struct world *world, enum slot slot);
/* The dead letters' queue to their exchange, and any other to the fan-out. */
void topology_bind(struct world *world, enum slot slot);
void topology_purge(struct world *world, enum slot slot);
/* Sets the policy that gives SLOT_RULED a back-off, or deletes it if it is there. */
void topology_toggle_policy(struct world *world);
/* NULL if the broker has none. */
const struct policy *topology_find_policy(const struct world *world);
/* It must have no subscriber. */
void topology_delete(struct world *world, enum slot slot);
