/* One epoch, on a node that follows in it. It connects to the leader, again if need be, and then:
 *
 *   its log                                       it
 *   is a part of the leader's                     asks for the rest, and acknowledges what it syncs
 *   goes beyond where the two part                cuts it there first
 *   is too old, or shares no epoch with it        installs a copy, and so becomes a new member
 */
#pragma once

#include "base/backoff.h"
#include "base/trouble.h"
#include "cluster/copier.h"
#include "cluster/standing.h"
#include "cluster/trunk.h"
#include "cluster/view.h"

struct follower {
    const struct cluster_config *config;
    const struct trunk_terms *terms;
    struct home *home;
    struct cluster_state state; /* as of the start of the epoch */
    struct leadership leader;
    struct trouble trouble;

    struct trunk *trunk;
    struct badge badge; /* that it has connected under */
    enum {
        FOLLOWER_CONNECTING,
        FOLLOWER_GREETING,
        FOLLOWER_COMPARING,
        FOLLOWER_STREAMING,
        FOLLOWER_COPYING,
    } stage;
    uint64_t resumes_ms;
    struct backoff backoff; /* after faults of its data */
    uint64_t synced_ms;     /* when it last synced more, or had nothing left to */
    uint64_t heard_ms;
    uint64_t acked_ms;
    log_position acked;
    struct epochs leader_epochs;
    log_position leader_end;
    struct copier copier;

    bool is_leader_serving;
    struct standings standings;
};

/* The home must not be busy. */
struct follower *follower_new(const struct cluster_config *config, const struct trunk_terms *terms,
                              struct home *home, const struct view *view);
void follower_free(struct follower *follower);

/* Whether it has heard nothing of the leader for too long. */
bool follower_is_stranded(const struct follower *follower);
/* Fails if following would undo what is committed, so that the node has to halt. */
bool follower_run(struct follower *follower, const struct view *view, const struct badge *badge,
                  struct error *error);
