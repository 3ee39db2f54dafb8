/* Why a node doesn't serve, in words for the log and the health checks. */
#pragma once

#include "cluster/cluster.h"

/* Sets `cluster->pause`, and logs a change. */
void pause_update(struct cluster *cluster);
/* The caller frees it. NULL if there is no pause. */
char *pause_describe(const struct cluster *cluster);
