#include "cluster/cluster.h"

#include <stdlib.h>

#include "cluster/in_sync.h"
#include "cluster/membership.h"
#include "cluster/pause.h"
#include "cluster/reception.h"

enum {
    HANDOVER_MS = 500, /* for the last changes to be committed, and again for etcd to answer */
    /* One that has given the leadership up lets the others stand first. */
    ABSTENTION_MS = 2000,
};

static const struct logger *logger_of(const struct cluster *cluster)
{
    return cluster->terms.network->logger;
}

static uint64_t now_ms(const struct cluster *cluster)
{
    return cluster->terms.network->clock->now_ms;
}

struct badge cluster_badge(const struct cluster *cluster)
{
    struct badge badge;
    badge_init(&badge, slice_of_text(cluster->config->node), cluster->home.member.incarnation);
    return badge;
}

static void halt(struct cluster *cluster, const struct error *cause)
{
    cluster->halt_cause = memory_strdup(cause->message);
}

static bool takes_part(const struct cluster *cluster)
{
    return cluster->election.view.state_revision != 0 && !cluster->halt_cause &&
           !cluster->is_stopping;
}

/* Leading */

static void begin_leaving(struct cluster *cluster, const char *cause, uint64_t patience_ms)
{
    if (cluster->is_leaving)
        return;
    logger_write(logger_of(cluster), patience_ms > 0 ? LOGGER_INFO : LOGGER_WARN,
                 "giving the leadership up: %s", cause);
    cluster->is_leaving = true;
    cluster->last_words = 0;
    cluster->leaves_by_ms = now_ms(cluster) + patience_ms;
}

bool cluster_step_down(struct cluster *cluster, struct error *error)
{
    if (!cluster->leader || in_sync_count_present(cluster->leader) < 2)
        return error_set(error, "no other node is in sync, so none could take over");
    begin_leaving(cluster, "an operator asked for it", HANDOVER_MS);
    cluster->stands_at_ms = now_ms(cluster) + ABSTENTION_MS;
    return true;
}

static void end_leading(struct cluster *cluster)
{
    cluster->election.spent_epoch = cluster->leader->source.epoch;
    store_halt(cluster->home.store);
    leader_free(cluster->leader);
    cluster->leader = NULL;
    cluster->is_leaving = false;
}

/* Acknowledgements that clients made last are worth a short wait, or their messages come back. */
static bool has_said_last_words(struct cluster *cluster)
{
    struct store *store = cluster->home.store;
    if (cluster->last_words == 0)
        cluster->last_words = store_sync_all(store);
    return store_committed(store) >= cluster->last_words ||
           now_ms(cluster) >= cluster->leaves_by_ms;
}

static void lead(struct cluster *cluster, bool has_broker)
{
    struct leader *leader = cluster->leader;
    const struct view *view = &cluster->election.view;
    bool is_of_epoch = view->state.epoch == leader->source.epoch && !cluster->halt_cause;
    if (!is_of_epoch || !election_is_won(&cluster->election, &leader->badge))
        begin_leaving(cluster, "its lease in etcd was not renewed in time, or is gone", 0);
    if (cluster->is_stopping)
        begin_leaving(cluster, "the node is stopping", HANDOVER_MS);
    leader->is_last_resort = cluster->has_yielded;
    if (is_of_epoch)
        leader_run(leader, view, has_broker && !cluster->is_leaving);
    if (leader->unfitness) {
        begin_leaving(cluster, leader->unfitness, 0);
        cluster->has_yielded = true;
        cluster->stands_at_ms = now_ms(cluster) + ABSTENTION_MS;
    }
    if (cluster->is_leaving && !has_broker && has_said_last_words(cluster))
        end_leading(cluster);
}

bool cluster_wants_broker(const struct cluster *cluster)
{
    return cluster->leader && leader_is_established(cluster->leader) && !cluster->is_leaving;
}

/* Following */

static void follow(struct cluster *cluster)
{
    struct follower *follower = cluster->follower;
    const struct view *view = &cluster->election.view;
    struct badge badge = cluster_badge(cluster);
    struct error error;
    bool is_current = takes_part(cluster) && view->leader_revision != 0 &&
                      view->state.epoch == follower->state.epoch;
    cluster->has_yielded &= follower->stage <= FOLLOWER_GREETING;
    if (follower_is_stranded(follower))
        lobby_close_tunnels(&cluster->lobby);
    if (is_current && follower_run(follower, view, &badge, &error))
        return;
    if (is_current)
        halt(cluster, &error);
    lobby_close_tunnels(&cluster->lobby);
    follower_free(follower);
    cluster->follower = NULL;
}

/* A role is taken up only once its epoch is on disk, and etcd knows of this run. */
static void take_role(struct cluster *cluster)
{
    struct home *home = &cluster->home;
    const struct view *view = &cluster->election.view;
    struct badge badge = cluster_badge(cluster);
    membership_update(home, view, cluster->config);
    if (!home_is_busy(home) && !home->store && home->member.phase == MEMBER_SOUND)
        home_reopen(home, UINT64_MAX);
    if (home_is_busy(home) || view->leader_revision == 0 ||
        !election_is_enrolled(&cluster->election, &badge, home->member.run))
        return;
    if (election_is_won(&cluster->election, &badge))
        cluster->leader = leader_new(cluster->config, cluster->terms.network, home->store, view);
    else if (strcmp(view->leader.badge.name, badge.name) != 0)
        cluster->follower = follower_new(cluster->config, &cluster->terms, home, view);
}

/* Its disk may hang while it saves the epoch. */
static void watch_accession(struct cluster *cluster)
{
    struct badge badge = cluster_badge(cluster);
    if (cluster->leader || !election_is_won(&cluster->election, &badge)) {
        cluster->accedes_by_ms = now_ms(cluster) + 2 * cluster->config->follower_timeout_ms;
    } else if (now_ms(cluster) >= cluster->accedes_by_ms) {
        log_warn(logger_of(cluster), "giving the leadership up: its disk doesn't take the epoch");
        cluster->election.spent_epoch = cluster->election.view.state.epoch;
        cluster->stands_at_ms = now_ms(cluster) + ABSTENTION_MS;
    }
}

static void tend_home(struct cluster *cluster)
{
    struct home *home = &cluster->home;
    bool is_free = home->store && !home_is_busy(home) && !cluster->leader;
    if (is_free && (cluster->is_stopping || cluster->halt_cause))
        store_halt(home->store);
    else if (is_free && store_is_halted(home->store))
        home_reopen(home, UINT64_MAX);
    home_run(home);
}

static void deal_with_etcd(struct cluster *cluster)
{
    const struct home *home = &cluster->home;
    const struct leader *leader = cluster->leader;
    const struct follower *follower = cluster->follower;
    bool is_settled = !home_is_busy(home) && !home->has_failed;
    bool has_role = leader || (follower && follower->stage > FOLLOWER_GREETING);
    election_run(
        &cluster->election,
        &(struct wishes){
            .takes_part = home->has_counted_run,
            .is_changing = home_is_changing(home),
            .badge = cluster_badge(cluster),
            .run = home->member.run,
            .stands = is_settled && home->store && now_ms(cluster) >= cluster->stands_at_ms,
            .in_sync = leader && leader->has_wish ? &leader->wished : NULL,
            .is_impatient = !has_role,
            .leaves = !leader && (cluster->is_stopping || cluster->halt_cause),
        });
}

void cluster_run(struct cluster *cluster, bool has_broker)
{
    struct error error;
    if (cluster->election.has_view && !cluster->halt_cause &&
        !membership_check(&cluster->home, &cluster->election.view, cluster->config, &error))
        halt(cluster, &error);
    if (cluster->leader)
        lead(cluster, has_broker);
    if (cluster->follower)
        follow(cluster);
    tend_home(cluster);
    if (takes_part(cluster) && !cluster->leader && !cluster->follower &&
        !home_is_busy(&cluster->home) && !cluster->home.has_failed)
        take_role(cluster);
    watch_accession(cluster);
    deal_with_etcd(cluster);

    const struct follower *follower = cluster->follower;
    cluster->lobby.is_serving = has_broker && cluster_wants_broker(cluster);
    cluster->lobby.leader_address =
        follower && follower->is_leader_serving ? follower->leader.address : NULL;
    pause_update(cluster);
}

const struct error *cluster_failure(const struct cluster *cluster)
{
    return cluster->home.has_failed ? &cluster->home.error : NULL;
}

void cluster_stop(struct cluster *cluster)
{
    cluster->is_stopping = true;
    cluster->stops_by_ms = now_ms(cluster) + UINT64_C(2) * HANDOVER_MS;
}

bool cluster_has_stopped(const struct cluster *cluster)
{
    const struct election *election = &cluster->election;
    const struct home *home = &cluster->home;
    bool has_left = election->lease == 0 && !etcd_is_busy(&election->etcd);
    return !cluster->leader && !cluster->follower && !home_is_busy(home) &&
           (!home->store || (store_is_halted(home->store) && store_is_idle(home->store))) &&
           (has_left || now_ms(cluster) >= cluster->stops_by_ms);
}

bool cluster_init(struct cluster *cluster, const struct cluster_config *config,
                  struct network *network, const struct cluster_certificates *certificates,
                  struct error *error)
{
    *cluster = (struct cluster){
        .config = config,
        .terms = {network, config->secret, certificates->dialing},
        .pause = PAUSE_STARTING,
    };
    lobby_init(&cluster->lobby, &cluster->terms);
    election_init(&cluster->election, config, network, certificates->etcd);
    return reception_open(cluster, certificates->listening, error);
}

bool cluster_open(struct cluster *cluster, const struct store_options *options,
                  struct executor *executor, struct error *error)
{
    cluster->has_home = true;
    return home_open(&cluster->home, options, executor, error);
}

void cluster_close(struct cluster *cluster)
{
    election_free(&cluster->election);
    if (cluster->has_home)
        home_close(&cluster->home);
    free(cluster->halt_cause);
}
