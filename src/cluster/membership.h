/* Holding a data directory against what etcd says of the cluster. */
#pragma once

#include "cluster/home.h"
#include "cluster/view.h"

/* Fails if the two can't belong together, so that the node has to halt. */
bool membership_check(const struct home *home, const struct view *view,
                      const struct cluster_config *config, struct error *error);
/* Has the member file take the view's epoch, and at first count this run. The home must not be
 * busy, and is afterwards if anything changes. */
void membership_update(struct home *home, const struct view *view,
                       const struct cluster_config *config);
/* What the directory becomes when it gives its own data up. */
struct member membership_anew(const struct home *home, const struct cluster_state *state);
