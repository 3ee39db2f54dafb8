/* One epoch, on the node that leads in it: it feeds the followers, and says what is committed. */
#pragma once

#include "cluster/replica.h"
#include "cluster/view.h"

struct leader {
    const struct cluster_config *config;
    struct badge badge;
    struct log_source source;
    struct log_tap tap;
    log_position first_commit; /* of the epoch's own record */
    uint64_t began_ms;
    struct replica replicas[CLUSTER_NODES_MAX - 1]; /* one without a name is free */

    uint64_t revision; /* of the state, as last seen */
    struct badges in_sync;
    struct badges proposed; /* additions, at that revision */
    struct badges wished;
    bool has_wish;
    const char *unfitness; /* why the others would do better without it, or NULL */
    /* The caller sets it, if this node has given up in vain before. It then stays although it
     * reaches nobody, or the leadership would go round for ever. */
    bool is_last_resort;
    log_position synced;
    uint64_t synced_ms; /* when that last rose, or no follower was ahead of it */

    bool is_serving;
    uint64_t beat_at_ms;
    struct standings standings;
};

/* Begins the view's epoch in `store`, which must be halted before the leader is freed. */
struct leader *leader_new(const struct cluster_config *config, const struct network *network,
                          struct store *store, const struct view *view);
void leader_free(struct leader *leader);

/* Takes over `trunk`, unless it fails. */
bool leader_admit(struct leader *leader, struct trunk *trunk, const struct badge *badge,
                  struct error *error);
/* The view must be of its epoch. */
void leader_run(struct leader *leader, const struct view *view, bool is_serving);

static inline bool leader_is_established(const struct leader *leader)
{
    return leader->source.committed >= leader->first_commit;
}

static inline uint64_t leader_now_ms(const struct leader *leader)
{
    return leader->source.clock->now_ms;
}

#define for_each_replica(each, leader)                 \
    for (struct replica * (each) = (leader)->replicas; \
         (each) < (leader)->replicas + COUNT_OF((leader)->replicas); (each)++)
