/* The two commands that put a first leader's badge into etcd, for a node that is stopped. */
#pragma once

#include "cluster/home.h"
#include "cluster/view.h"

/* Whether each may be done. The second also says what it may lose. */
bool founding_check_bootstrap(const struct home *home, const struct view *view,
                              const struct cluster_config *config, struct error *error);
bool founding_check_promotion(const struct home *home, const struct view *view,
                              const struct cluster_config *config, struct buffer *warning,
                              struct error *error);

/* Makes the directory a new member, and `state` one with only that in its set. No other node's log
 * continues this one any more. Blocks. */
bool founding_prepare(struct home *home, const struct view *view,
                      const struct cluster_config *config, struct cluster_state *state,
                      struct error *error);
