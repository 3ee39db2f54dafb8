/* Goes through a virtual host's queues: moves those that the destination can be trusted with, and
 * then counts again to say what is left. */
#pragma once

#include "migrate/migration.h"

/* The tap must be aimed at it. */
bool inventory_move_vhost(struct migration *migration, const char *vhost, struct error *error);
