/* What etcd holds of a cluster, and the transactions that change it. Under the prefix are:
 *
 *   state        the cluster's id, its epoch and the in-sync set
 *   leader       who leads; it ends with that node's lease
 *   nodes/NAME   a node's incarnation, and how often that has started
 *   alive/NAME   there while the node keeps its lease
 */
#pragma once

#include "cluster/badge.h"
#include "cluster/etcd.h"
#include "store/format.h"

enum {
    VIEW_NODES_MAX = 64,
    NODE_ADDRESS_MAX_BYTES = 272,
};

struct cluster_state {
    uint64_t cluster;
    struct store_id store;
    uint64_t epoch;
    struct badges in_sync;
};

struct leadership {
    struct badge badge;
    char address[NODE_ADDRESS_MAX_BYTES];
    uint64_t lease;
};

struct enrolment {
    struct badge badge;
    uint64_t run;
    uint64_t lease; /* 0 unless it is alive */
    /* As nodes/NAME has them. */
    struct badge recorded;
    uint64_t recorded_run;
};

/* A revision is 0 for a key that is not there. */
struct view {
    uint64_t state_revision;
    struct cluster_state state;
    uint64_t leader_revision;
    struct leadership leader;
    size_t node_count;
    struct enrolment nodes[VIEW_NODES_MAX];
};

/* NULL if that name is unknown. */
const struct enrolment *view_find_node(const struct view *view, const char *name);
bool view_shows_alive(const struct view *view, const struct badge *badge);
/* From the answer to any of the requests below. */
bool view_read(struct view *view, const struct cluster_config *config, const json_t *answer,
               struct error *error);
/* Whether its conditions held. */
bool view_was_changed(const json_t *answer);

void view_ask(struct etcd *etcd);
/* Writes the badge and the run to alive/NAME, and if it `records` them, to nodes/NAME too. */
void view_enrol(struct etcd *etcd, const struct enrolment *node, bool records);
/* These two take effect only if the state and the leader are still as in `seen`. The first also
 * makes a `leader`, unless that is NULL. */
void view_change_state(struct etcd *etcd, const struct view *seen,
                       const struct cluster_state *state, const struct leadership *leader);
void view_remove_leader(struct etcd *etcd, const struct view *seen);
