#include "cluster/leader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "store/replication.h"

enum {
    UNCOMMITTED_MAX_BYTES = 16 * MIB, /* with more, publishers are not read from */
    /* This near, commits start to wait for a follower, so that it can get all that is committed. */
    CANDIDATE_LAG_MAX_BYTES = 4 * MIB,
    /* However little is kept for one that is away, a copy under traffic needs some. */
    CONNECTED_KEEP_MIN_BYTES = 256 * MIB,
    /* After its lease, by when a view no longer shows a dead node as alive. */
    OBITUARY_MS = 1500,
    PENALTY_MAX_MS = 60000,
    /* Its own disk gets longer than a follower's, since every client pays for a handover. */
    TIMEOUTS_PER_STALL = 5,
};

#define for_each_replica(each, leader)                 \
    for (struct replica * (each) = (leader)->replicas; \
         (each) < (leader)->replicas + COUNT_OF((leader)->replicas); (each)++)

static uint64_t now_ms(const struct leader *leader)
{
    return leader->source.clock->now_ms;
}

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

size_t leader_count_present(const struct leader *leader)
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

static void advance_commit(struct leader *leader)
{
    struct log_source *source = &leader->source;
    log_position committed =
        MIN(store_synced(source->store),
            MIN(least_acked(leader, &leader->in_sync), least_acked(leader, &leader->proposed)));
    log_position sent = UINT64_MAX;
    for_each_replica(replica, leader) {
        committed = replica->is_candidate ? MIN(committed, replica->acked) : committed;
        sent = replica->sent != 0 ? MIN(sent, replica->sent) : sent;
    }
    source->committed = MAX(source->committed, committed);
    recent_trim(&source->recent, source->committed, sent);
    store_set_replication(source->store,
                          (struct replication){
                              .committed = source->committed,
                              .is_thin = leader->in_sync.count < leader->config->min_in_sync,
                              .is_behind = recent_bytes_after(&source->recent, source->committed) >=
                                           UNCOMMITTED_MAX_BYTES,
                          });
}

/* A disk that hangs now and then must not hold the publishers up each time. */
static void penalise(const struct leader *leader, struct replica *replica)
{
    bool is_relapse = now_ms(leader) < replica->stalled_ms + replica->penalty_ms + PENALTY_MAX_MS;
    replica->penalty_ms =
        MIN(MAX(is_relapse ? 2 * replica->penalty_ms : 0, leader->config->follower_timeout_ms),
            (uint64_t)PENALTY_MAX_MS);
    replica->stalled_ms = now_ms(leader);
}

static bool has_caught_up(const struct leader *leader, const struct replica *replica)
{
    bool is_needed = leader_count_present(leader) < leader->config->min_in_sync;
    return replica->acked >= replica->missed &&
           (is_needed || now_ms(leader) >= replica->stalled_ms + replica->penalty_ms) &&
           store_bytes_after(leader->source.store, replica->acked) <= CANDIDATE_LAG_MAX_BYTES;
}

static void tend(struct leader *leader, struct replica *replica)
{
    const struct store *store = leader->source.store;
    uint64_t timeout_ms = leader->config->follower_timeout_ms;
    if (!is_awaited(leader, replica) || replica->acked == store_end(store))
        replica->progress_ms = now_ms(leader);
    if (now_ms(leader) >= replica->heard_ms + timeout_ms) {
        replica_disconnect(replica, "nothing was heard of it within cluster.follower_timeout_ms");
        return;
    }
    if (now_ms(leader) >= replica->progress_ms + timeout_ms) {
        penalise(leader, replica);
        replica_disconnect(replica, "it synced nothing within cluster.follower_timeout_ms");
        return;
    }
    replica_pump(replica);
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
    bool is_expected = replica && replica->state == NODE_ABSENT && replica->lost_ms == 0 &&
                       view_shows_alive(view, badge) &&
                       now_ms(leader) < leader->began_ms + leader->config->follower_timeout_ms;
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
    return now_ms(leader) >= heard_ms + leader->config->lease_s * 1000 + OBITUARY_MS;
}

/* One that nobody could connect to may still be able to follow, and so count for the next. */
static bool is_cut_off(const struct leader *leader, const struct view *view)
{
    for (size_t i = 0; i < COUNT_OF(leader->replicas); i++)
        if (leader->replicas[i].heard_ms + leader->config->follower_timeout_ms > now_ms(leader))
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
static void choose_set(struct leader *leader, const struct view *view)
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

static void watch_own_disk(struct leader *leader)
{
    log_position synced = store_synced(leader->source.store);
    bool is_outrun = false;
    for_each_replica(replica, leader)
        is_outrun |= replica->acked > synced && badges_have(&leader->in_sync, &replica->badge);
    if (!is_outrun || synced > leader->synced)
        leader->synced_ms = now_ms(leader);
    leader->synced = synced;
    if (now_ms(leader) >=
        leader->synced_ms + TIMEOUTS_PER_STALL * leader->config->follower_timeout_ms)
        leader->unfitness = "its disk has stopped syncing, and a follower's has not";
}

static void take_view(struct leader *leader, const struct view *view)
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

/* One that copies needs all that its manifest names. */
static void keep_log(struct leader *leader)
{
    struct store *store = leader->source.store;
    log_position kept_from = UINT64_MAX;
    for_each_replica(replica, leader) {
        uint64_t limit_bytes = MAX(leader->config->keep_bytes,
                                   replica->trunk ? (uint64_t)CONNECTED_KEEP_MIN_BYTES : 0);
        if (replica->kept_from != 0 && store_bytes_after(store, replica->kept_from) > limit_bytes)
            replica->kept_from = 0;
        if (replica->kept_from != 0)
            kept_from = MIN(kept_from, replica->state == NODE_COPYING ? 0 : replica->kept_from);
    }
    store_keep_from(store, kept_from);
}

static void beat(struct leader *leader)
{
    struct standings *standings = &leader->standings;
    *standings = (struct standings){1, {{leader->badge, NODE_LEADING, 0}}};
    for_each_replica(replica, leader)
        if (replica->trunk)
            standings->items[standings->count++] = (struct standing){
                replica->badge, replica->state,
                replica->acked ? store_bytes_after(leader->source.store, replica->acked)
                               : LAG_UNKNOWN};
    for_each_replica(replica, leader) {
        if (!replica->trunk)
            continue;
        struct buffer *out = trunk_output(replica->trunk);
        size_t start = frame_begin(out, FRAME_BEAT);
        put_varint(out, leader->source.committed);
        put_varint(out, leader->is_serving);
        standings_put(out, standings);
        frame_end(out, start);
    }
    leader->beat_at_ms = now_ms(leader) + beat_interval_ms(leader->config);
}

static bool has_new_state(const struct leader *leader, const struct replica *replica)
{
    const struct standing *told = standings_find(&leader->standings, replica->badge.name);
    return replica->badge.name[0] && replica->state != (told ? told->state : NODE_ABSENT);
}

void leader_run(struct leader *leader, const struct view *view, bool is_serving)
{
    bool has_news = is_serving != leader->is_serving;
    leader->is_serving = is_serving;
    take_view(leader, view);
    for_each_replica(replica, leader) {
        if (replica->trunk)
            tend(leader, replica);
        has_news |= has_new_state(leader, replica);
    }
    advance_commit(leader);
    choose_set(leader, view);
    watch_own_disk(leader);
    if (has_news || now_ms(leader) >= leader->beat_at_ms) {
        keep_log(leader);
        beat(leader);
    }
}

static struct replica *find_place(struct leader *leader, const char *name)
{
    struct replica *spare = NULL;
    for_each_replica(replica, leader) {
        if (strcmp(replica->badge.name, name) == 0)
            return replica;
        bool is_spare = !replica->trunk && !badges_have(&leader->in_sync, &replica->badge);
        if (is_spare && (!spare || !replica->badge.name[0]))
            spare = replica;
    }
    return spare;
}

bool leader_admit(struct leader *leader, struct trunk *trunk, const struct badge *badge,
                  struct error *error)
{
    if (strcmp(badge->name, leader->badge.name) == 0)
        return error_set(error, "the leader is named '%s' too", badge->name);
    struct replica *replica = find_place(leader, badge->name);
    if (!replica)
        return error_set(error, "a cluster has at most %d nodes", CLUSTER_NODES_MAX);
    replica->source = &leader->source;
    replica_connect(replica, trunk, badge);
    return true;
}

static void on_batch(struct log_tap *tap, const struct log_batch *batch)
{
    struct leader *leader = CONTAINER_OF(tap, struct leader, tap);
    recent_add(&leader->source.recent, batch, leader->source.committed);
    for_each_replica(replica, leader)
        if (replica->trunk)
            replica_pump(replica);
}

struct leader *leader_new(const struct cluster_config *config, const struct network *network,
                          struct store *store, const struct view *view)
{
    struct leader *leader = memory_alloc(sizeof *leader);
    *leader = (struct leader){
        .config = config,
        .badge = view->leader.badge,
        .source = {.store = store,
                   .epoch = view->state.epoch,
                   .clock = network->clock,
                   .logger = network->logger},
        .tap = {on_batch},
        .began_ms = network->clock->now_ms,
        .revision = view->state_revision,
        .in_sync = view->state.in_sync,
    };
    struct replica *replica = leader->replicas;
    for (size_t i = 0; i < leader->in_sync.count; i++)
        if (!is_self(leader, &leader->in_sync.items[i]))
            *replica++ = (struct replica){.source = &leader->source,
                                          .badge = leader->in_sync.items[i],
                                          .kept_from = store_checkpointed(store)};
    log_info(network->logger, "leading, in epoch %" PRIu64, view->state.epoch);
    leader->first_commit = store_lead(store, view->state.epoch, &leader->tap);
    return leader;
}

void leader_free(struct leader *leader)
{
    for_each_replica(replica, leader)
        replica_disconnect(replica, "");
    recent_free(&leader->source.recent);
    free(leader);
}
