#include "cluster/pause.h"

#include <stdlib.h>

static enum pause find_pause(const struct cluster *cluster)
{
    const struct election *election = &cluster->election;
    struct badge badge = cluster_badge(cluster);
    if (cluster->lobby.is_serving || cluster->lobby.leader_address)
        return PAUSE_NONE;
    if (cluster->halt_cause)
        return PAUSE_HALTED;
    if (cluster->is_stopping)
        return PAUSE_STOPPING;
    if (election->trouble.kinds != 0)
        return PAUSE_WITHOUT_ETCD;
    if (!election->has_view)
        return PAUSE_STARTING;
    if (election->view.state_revision == 0)
        return PAUSE_WITHOUT_CLUSTER;
    if (election_has_namesake(election, &badge))
        return PAUSE_FOR_NAMESAKE;
    return election->view.leader_revision == 0 ? PAUSE_WITHOUT_LEADER : PAUSE_FOR_LEADER;
}

static char *describe_vacancy(const struct view *view)
{
    struct buffer names = {0};
    badges_put_names(&names, &view->state.in_sync);
    char *text = memory_format("there is no leader; only a node of the in-sync set (%.*s), with "
                               "the data directory that it had there, can become one",
                               SLICE_ARGS(buffer_slice(&names)));
    buffer_free(&names);
    return text;
}

static char *describe_leader(const struct cluster *cluster)
{
    const char *name = cluster->election.view.leader.badge.name;
    const struct follower *follower = cluster->follower;
    if (follower && follower->trouble.kinds != 0 && follower->stage <= FOLLOWER_GREETING)
        return memory_format("the leader '%s' can't be reached: %s", name,
                             follower->trouble.last_error);
    return memory_format("the leadership is changing hands; etcd has it with '%s'", name);
}

char *pause_describe(const struct cluster *cluster)
{
    const struct election *election = &cluster->election;
    switch (cluster->pause) {
    case PAUSE_NONE:
        return NULL;
    case PAUSE_STARTING:
        return memory_strdup("etcd has yet to answer");
    case PAUSE_HALTED:
        return memory_format("the node has halted: %s", cluster->halt_cause);
    case PAUSE_STOPPING:
        return memory_strdup("the node is stopping");
    case PAUSE_WITHOUT_ETCD:
        return memory_format("etcd is unreachable: %s", election->trouble.last_error);
    case PAUSE_WITHOUT_CLUSTER:
        return memory_format("etcd has no cluster under %s; run `stoatmq cluster bootstrap` on "
                             "one node, while that is stopped",
                             cluster->config->etcd_prefix);
    case PAUSE_FOR_NAMESAKE:
        return memory_format("another node named '%s' has a lease in etcd", cluster->config->node);
    case PAUSE_WITHOUT_LEADER:
        return describe_vacancy(&election->view);
    default:
        return describe_leader(cluster);
    }
}

void pause_update(struct cluster *cluster)
{
    const struct logger *logger = cluster->terms.network->logger;
    enum pause earlier = cluster->pause;
    cluster->pause = find_pause(cluster);
    if (cluster->pause == earlier || cluster->pause == PAUSE_STOPPING)
        return;
    char *reason = pause_describe(cluster);
    if (reason)
        logger_write(logger,
                     cluster->pause == PAUSE_HALTED       ? LOGGER_ERROR
                     : cluster->pause == PAUSE_FOR_LEADER ? LOGGER_INFO
                                                          : LOGGER_WARN,
                     "service is paused: %s", reason);
    else
        log_info(logger, "in service, with '%s' as the leader",
                 cluster->election.view.leader.badge.name);
    free(reason);
}
