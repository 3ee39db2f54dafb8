/* How the nodes are doing, as the leader sees it and tells the others. */
#pragma once

#include "base/memory.h"
#include "base/reader.h"
#include "cluster/badge.h"

#define LAG_UNKNOWN UINT64_MAX

enum node_state {
    NODE_ABSENT,
    NODE_WAITING, /* it runs, but has no connection to a leader */
    NODE_COPYING,
    NODE_CATCHING_UP,
    NODE_FOLLOWING,
    NODE_LEADING,
};

struct standing {
    struct badge badge;
    enum node_state state;
    uint64_t lag_bytes;
};

/* Of the leader, and of those that are connected to it. */
struct standings {
    size_t count;
    struct standing items[CLUSTER_NODES_MAX];
};

const char *node_state_name(enum node_state state);
void standings_put(struct buffer *out, const struct standings *standings);
void standings_read(struct reader *fields, struct standings *standings);
/* NULL if it is not among them. */
const struct standing *standings_find(const struct standings *standings, const char *name);

/* How often each side of a connection for the log says that it is there. */
static inline uint64_t beat_interval_ms(const struct cluster_config *config)
{
    return MIN(config->follower_timeout_ms / 4, 200);
}
