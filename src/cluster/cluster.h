/* A node of a cluster. In each turn of the loop it holds what etcd says against what its directory
 * is, and leads, follows, waits or halts accordingly. docs/cluster.md has the rules.
 *
 * The broker is the caller's. It runs on `home.store` for as long as cluster_wants_broker says. */
#pragma once

#include "cluster/certificates.h"
#include "cluster/election.h"
#include "cluster/follower.h"
#include "cluster/leader.h"
#include "cluster/lobby.h"

enum {
    CLUSTER_TICK_MS = 20 /* it needs a turn this often */
};

/* Why clients are not served. */
enum pause {
    PAUSE_NONE,
    PAUSE_STARTING,
    PAUSE_HALTED,
    PAUSE_STOPPING,
    PAUSE_WITHOUT_ETCD,
    PAUSE_WITHOUT_CLUSTER,
    PAUSE_FOR_NAMESAKE,
    PAUSE_WITHOUT_LEADER,
    PAUSE_FOR_LEADER,
};

struct cluster {
    const struct cluster_config *config;
    struct trunk_terms terms;
    struct protocol reception;
    struct lobby lobby;
    struct election election;
    struct home home;
    bool has_home;

    struct leader *leader; /* at most one of these two is not NULL */
    struct follower *follower;
    bool is_leaving;         /* the leadership */
    log_position last_words; /* what is to be committed first; 0 until the broker has gone */
    uint64_t leaves_by_ms;
    uint64_t stands_at_ms;
    uint64_t accedes_by_ms;
    bool has_yielded; /* the leadership, and has not followed since */

    char *halt_cause; /* NULL unless it has halted */
    bool is_stopping;
    uint64_t stops_by_ms;
    enum pause pause;
    uint64_t next_warning_ms;
};

/* Binds its port. It needs cluster_close even if this fails. */
bool cluster_init(struct cluster *cluster, const struct cluster_config *config,
                  struct network *network, const struct cluster_certificates *certificates,
                  struct error *error);
/* Locks the data directory. Blocks. */
bool cluster_open(struct cluster *cluster, const struct store_options *options,
                  struct executor *executor, struct error *error);
/* It must have stopped, or never run, and its connections must be gone. */
void cluster_close(struct cluster *cluster);

/* The caller then runs the broker, and only then the lobby: no client may be heard between a change
 * to the in-sync set and the alarm that it raises. */
void cluster_run(struct cluster *cluster, bool has_broker);
bool cluster_wants_broker(const struct cluster *cluster);
/* Not NULL once its directory can't be written or opened. It must then be stopped. */
const struct error *cluster_failure(const struct cluster *cluster);

/* Fails unless another node can take over. */
bool cluster_step_down(struct cluster *cluster, struct error *error);
/* Hands any leadership over, and gives its lease back, over the next turns. */
void cluster_stop(struct cluster *cluster);
bool cluster_has_stopped(const struct cluster *cluster);

struct badge cluster_badge(const struct cluster *cluster);
