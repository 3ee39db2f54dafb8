#include "cluster/in_sync.h"

#include "store/replication.h"

enum {
    /* This near, commits start to wait for a follower, so that it can get all that is committed. */
    CANDIDATE_LAG_MAX_BYTES = 4 * MIB,
    /* After its lease, by when a view no longer shows a dead node as alive. */
    OBITUARY_MS = 1500,
    PENALTY_MAX_MS = 60000,
};

static bool is_self(const struct leader *leader, const struct badge *badge)
{
    return badge_equals(badge, &leader->badge);
}

static const struct replica *find_replica(const struct leader *leader, const struct badge *badge)
{
    for (size_t i = 0; i < COUNT_OF(leader->replicas); i++)
        if (badge_equals(&leader->replicas[i].badge, badge))
            return &leader->replicas[i];
    return NULL;
}

static bool is_present(const struct leader *leader, const struct badge *badge)
{
    const struct replica *replica = find_replica(leader, badge);
    return is_self(leader, badge) ||
           (replica && replica->trunk && replica->lost_ms == 0 && replica->state != NODE_COPYING);
}

size_t in_sync_count_present(const struct leader *leader)
{
    size_t count = 0;
    for (size_t i = 0; i < leader->in_sync.count; i++)
        count += is_present(leader, &leader->in_sync.items[i]);
    return count;
}

static bool is_awaited(const struct leader *leader, const struct replica *replica)
{
    return replica->is_candidate || badges_have(&leader->in_sync, &replica->badge) ||
           badges_have(&leader->proposed, &replica->badge);
}

static log_position least_acked(const struct leader *leader, const struct badges *badges)
{
    log_position least = UINT64_MAX;
    for (size_t i = 0; i < badges->count; i++) {
        const struct replica *replica = find_replica(leader, &badges->items[i]);
        if (!is_self(leader, &badges->items[i]))
            least = MIN(least, replica ? replica->acked : 0);
    }
    return least;
}

log_position in_sync_least_acked(const struct leader *leader)
{
    log_position in_set = least_acked(leader, &leader->in_sync);
    log_position least = MIN(in_set, least_acked(leader, &leader->proposed));
    for (size_t i = 0; i < COUNT_OF(leader->replicas); i++)
        if (leader->replicas[i].is_candidate)
            least = MIN(least, leader->replicas[i].acked);
    return least;
}

/* A disk that hangs now and then must not hold the publishers up each time. */
static void penalise(const struct leader *leader, struct replica *replica)
{
    bool is_relapse =
        leader_now_ms(leader) < replica->stalled_ms + replica->penalty_ms + PENALTY_MAX_MS;
    replica->penalty_ms =
        MIN(MAX(is_relapse ? 2 * replica->penalty_ms : 0, leader->config->follower_timeout_ms),
            (uint64_t)PENALTY_MAX_MS);
    replica->stalled_ms = leader_now_ms(leader);
}

static bool has_caught_up(const struct leader *leader, const struct replica *replica)
{
    bool is_needed = in_sync_count_present(leader) < leader->config->min_in_sync;
    return replica->acked >= replica->missed &&
           (is_needed || leader_now_ms(leader) >= replica->stalled_ms + replica->penalty_ms) &&
           store_bytes_after(leader->source.store, replica->acked) <= CANDIDATE_LAG_MAX_BYTES;
}

void in_sync_tend(struct leader *leader, struct replica *replica)
{
    const struct store *store = leader->source.store;
    uint64_t timeout_ms = leader->config->follower_timeout_ms;
    if (!is_awaited(leader, replica) || replica->acked == store_end(store))
        replica->progress_ms = leader_now_ms(leader);
    if (leader_now_ms(leader) >= replica->heard_ms + timeout_ms) {
        replica_disconnect(replica, "nothing was heard of it within cluster.follower_timeout_ms");
        return;
    }
    if (leader_now_ms(leader) >= replica->progress_ms + timeout_ms) {
        penalise(leader, replica);
        replica_disconnect(replica, "it synced nothing within cluster.follower_timeout_ms");
        return;
    }
    if (replica->state == NODE_CATCHING_UP && has_caught_up(leader, replica)) {
        replica->is_candidate = true;
        replica->state = NODE_FOLLOWING;
    }
}

/* At the start of an epoch, those that run get the time to connect. */
static bool is_given_up(const struct leader *leader, const struct view *view,
                        const struct badge *badge)
{
    const struct replica *replica = find_replica(leader, badge);
    bool is_expected =
        replica && replica->state == NODE_ABSENT && replica->lost_ms == 0 &&
        view_shows_alive(view, badge) &&
        leader_now_ms(leader) < leader->began_ms + leader->config->follower_timeout_ms;
    return !is_present(leader, badge) && !is_expected;
}

static bool holds_all_committed(const struct leader *leader, const struct replica *replica)
{
    return replica->is_candidate &&
           replica->acked >= MAX(leader->source.committed, leader->first_commit);
}

static bool has_waited_for_obituaries(const struct leader *leader)
{
    uint64_t heard_ms = leader->began_ms;
    for (size_t i = 0; i < leader->in_sync.count; i++) {
        const struct replica *replica = find_replica(leader, &leader->in_sync.items[i]);
        if (replica)
            heard_ms = MAX(heard_ms, replica->lost_ms);
    }
    return leader_now_ms(leader) >= heard_ms + leader->config->lease_s * 1000 + OBITUARY_MS;
}

/* One that nobody could connect to may still be able to follow, and so count for the next. */
static bool is_cut_off(const struct leader *leader, const struct view *view)
{
    for (size_t i = 0; i < COUNT_OF(leader->replicas); i++)
        if (leader->replicas[i].heard_ms != 0 &&
            leader->replicas[i].heard_ms + leader->config->follower_timeout_ms >
                leader_now_ms(leader))
            return false;
    size_t alive_count = !leader_is_established(leader);
    bool has_successor = false;
    for (size_t i = 0; i < view->node_count; i++) {
        const struct badge *badge = &view->nodes[i].badge;
        bool is_alive = !is_self(leader, badge) && view_shows_alive(view, badge);
        alive_count += is_alive;
        has_successor |= is_alive && badges_have(&leader->in_sync, badge);
    }
    return (leader_is_established(leader) || !leader->is_last_resort) && has_successor &&
           alive_count >= leader->config->min_in_sync;
}

/* A set that is too small serves no publisher, and leaves fewer nodes that may be elected. So that
 * step waits until it is known whether the others are dead, or we are the one that is cut off. */
void in_sync_choose(struct leader *leader, const struct view *view)
{
    struct badges *wished = &leader->wished;
    bool drops = false;
    *wished = (struct badges){0};
    for (size_t i = 0; i < leader->in_sync.count; i++) {
        if (is_given_up(leader, view, &leader->in_sync.items[i]))
            drops = true;
        else
            badges_add(wished, &leader->in_sync.items[i]);
    }
    for_each_replica(replica, leader)
        if (holds_all_committed(leader, replica) && !badges_have(wished, &replica->badge) &&
            badges_add(&leader->proposed, &replica->badge))
            badges_add(wished, &replica->badge);

    if (drops && wished->count < leader->config->min_in_sync) {
        bool has_waited = has_waited_for_obituaries(leader);
        if (has_waited && is_cut_off(leader, view))
            leader->unfitness = "it reaches none of the other nodes, although they run; can they "
                                "reach its cluster.advertise?";
        if (!has_waited || leader->unfitness) {
            leader->has_wish = false;
            return;
        }
    }
    /* Even writing the same set again settles what became of a proposal. */
    leader->has_wish = !badges_equal(wished, &leader->in_sync) || leader->proposed.count > 0;
}

void in_sync_take_view(struct leader *leader, const struct view *view)
{
    if (view->state_revision == leader->revision)
        return;
    if (!badges_equal(&leader->in_sync, &view->state.in_sync)) {
        struct buffer names = {0};
        badges_put_names(&names, &view->state.in_sync);
        log_info(leader->source.logger, "in sync: %.*s", SLICE_ARGS(buffer_slice(&names)));
        buffer_free(&names);
    }
    leader->revision = view->state_revision;
    leader->in_sync = view->state.in_sync;
    leader->proposed = (struct badges){0};
}
