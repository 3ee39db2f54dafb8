/* The random things that happen while the broker runs: requests, jobs, time and outside trouble. */
#pragma once

#include "world.h"

/* Takes that many steps, or fewer if the machine goes down. */
void traffic_run(struct world *world, size_t step_count);
