/* Another node, as the leader knows it: its connection, and what is sent through that. */
#pragma once

#include "cluster/recent.h"
#include "cluster/standing.h"
#include "cluster/trunk.h"
#include "store/excerpt.h"

/* What all replicas are fed from. */
struct log_source {
    struct store *store;
    struct recent recent;
    uint64_t epoch;
    log_position committed;
    const struct clock *clock;
    const struct logger *logger;
};

/* Set the fields above the gap, and leave the rest zero. */
struct replica {
    struct log_source *source;
    struct badge badge;
    log_position kept_from; /* the log that it will want; 0 for none */

    struct trunk *trunk; /* NULL while it is away */
    enum node_state state;
    log_position sent; /* 0 until it has started */
    log_position acked;
    uint64_t heard_ms;
    uint64_t progress_ms; /* when it last acknowledged more, or had nothing left to */
    log_position missed;  /* where the log ended when it connected */
    uint64_t lost_ms;     /* since when it fails to keep up, over any new connections; or 0 */
    uint64_t stalled_ms;  /* when it last held commits up until the time-out */
    uint64_t penalty_ms;  /* for which it is then not trusted with them */
    bool is_candidate;    /* for the in-sync set; commits wait for it already */

    struct excerpt_reader reader;
    struct excerpt *excerpt;
    struct manifest manifest; /* while its checkpoint is read */
};

/* Takes over `trunk`, which has asked to follow, and drops any earlier one. */
void replica_connect(struct replica *replica, struct trunk *trunk, const struct badge *badge);
/* Harmless if it is away. `cause` goes to the log and to the node, unless it is empty. */
void replica_disconnect(struct replica *replica, const char *cause);
/* Sends it more of the log, if it has room. */
void replica_pump(struct replica *replica);
