/* Whom a leader's commits wait for, and which set it asks etcd to hold.
 *
 * A commit waits for every badge that etcd may have in the set: those that the view shows, and
 * those that a write of ours may yet add. All our writes depend on the state's revision, so once
 * the view has a newer one, none of them can still take effect.
 *
 * A follower that has caught up becomes a candidate, which commits wait for too. Once it holds all
 * that is committed, it is proposed.
 */
#pragma once

#include "cluster/leader.h"

void in_sync_take_view(struct leader *leader, const struct view *view);
/* Disconnects a replica that is too slow, and makes a candidate of one that has caught up. */
void in_sync_tend(struct leader *leader, struct replica *replica);
/* Sets the leader's wish, or its unfitness. */
void in_sync_choose(struct leader *leader, const struct view *view);

/* Of all others that a commit waits for. UINT64_MAX if there are none. */
log_position in_sync_least_acked(const struct leader *leader);
/* How many nodes are in the set and keep up, with the leader. */
size_t in_sync_count_present(const struct leader *leader);
