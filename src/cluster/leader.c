#include "cluster/leader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cluster/in_sync.h"
#include "store/replication.h"

enum {
    UNCOMMITTED_MAX_BYTES = 16 * MIB, /* with more, publishers are not read from */
    /* However little is kept for one that is away, a copy under traffic needs some. */
    CONNECTED_KEEP_MIN_BYTES = 256 * MIB,
    /* Its own disk gets longer than a follower's, since every client pays for a handover. */
    TIMEOUTS_PER_STALL = 5,
};

static void advance_commit(struct leader *leader)
{
    struct log_source *source = &leader->source;
    log_position sent = UINT64_MAX;
    for_each_replica(replica, leader)
        sent = replica->sent != 0 ? MIN(sent, replica->sent) : sent;
    log_position everywhere = MIN(store_synced(source->store), in_sync_least_acked(leader));
    source->committed = MAX(source->committed, everywhere);
    recent_trim(&source->recent, source->committed, sent);
    store_set_replication(source->store,
                          (struct replication){
                              .committed = source->committed,
                              .is_thin = leader->in_sync.count < leader->config->min_in_sync,
                              .is_behind = recent_bytes_after(&source->recent, source->committed) >=
                                           UNCOMMITTED_MAX_BYTES,
                          });
}

static void watch_own_disk(struct leader *leader)
{
    log_position synced = store_synced(leader->source.store);
    bool is_outrun = false;
    for_each_replica(replica, leader)
        is_outrun |= replica->acked > synced && badges_have(&leader->in_sync, &replica->badge);
    if (!is_outrun || synced > leader->synced)
        leader->synced_ms = leader_now_ms(leader);
    leader->synced = synced;
    if (leader_now_ms(leader) >=
        leader->synced_ms + TIMEOUTS_PER_STALL * leader->config->follower_timeout_ms)
        leader->unfitness = "its disk has stopped syncing, and a follower's has not";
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
    leader->beat_at_ms = leader_now_ms(leader) + beat_interval_ms(leader->config);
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
    in_sync_take_view(leader, view);
    for_each_replica(replica, leader) {
        if (replica->trunk)
            in_sync_tend(leader, replica);
        if (replica->trunk)
            replica_pump(replica);
        has_news |= has_new_state(leader, replica);
    }
    advance_commit(leader);
    in_sync_choose(leader, view);
    watch_own_disk(leader);
    if (has_news || leader_now_ms(leader) >= leader->beat_at_ms) {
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
        if (!badge_equals(&leader->badge, &leader->in_sync.items[i]))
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
