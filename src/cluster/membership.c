#include "cluster/membership.h"

#include <inttypes.h>

#include "base/random.h"

#define PROMOTION_ADVICE "run `stoatmq cluster promote` on the node that led last"

static bool has_run_elsewhere(const struct member *member, const struct view *view,
                              const char *node)
{
    const struct enrolment *known = view_find_node(view, node);
    return known && known->recorded.incarnation == member->incarnation &&
           known->recorded_run > member->run;
}

static bool check_stranger(const struct home *home, const struct view *view, const char *prefix,
                           struct error *error)
{
    return view->state_revision == 0 || !home->has_data ||
           memcmp(&home->layout.id, &view->state.store, sizeof view->state.store) == 0 ||
           error_set(error,
                     "%s holds the data of a single broker or of another cluster, not that of the "
                     "cluster under %s in etcd; a node joins with an empty directory",
                     home->options.data_dir, prefix);
}

bool membership_check(const struct home *home, const struct view *view,
                      const struct cluster_config *config, struct error *error)
{
    const struct member *member = &home->member;
    const char *data_dir = home->options.data_dir;
    const char *prefix = config->etcd_prefix;
    if (member->serial == 0)
        return check_stranger(home, view, prefix, error);
    if (view->state_revision == 0)
        return error_set(
            error, "etcd has no in-sync set under %s; if it is lost, " PROMOTION_ADVICE, prefix);
    if (member->cluster != view->state.cluster)
        return error_set(error, "%s belongs to another cluster than the one under %s in etcd",
                         data_dir, prefix);
    if (view->state.epoch < member->epoch)
        return error_set(error,
                         "the epoch in etcd went backwards, from %" PRIu64 " to %" PRIu64
                         "; if etcd was restored, " PROMOTION_ADVICE,
                         member->epoch, view->state.epoch);
    return !home->has_counted_run || home_is_changing(home) ||
           !has_run_elsewhere(member, view, config->node) ||
           error_set(error, "a clone of %s has been started elsewhere", data_dir);
}

/* The run is counted only once it has been compared, or an old copy could count its way up. */
void membership_update(struct home *home, const struct view *view,
                       const struct cluster_config *config)
{
    struct member member = home->member;
    bool is_first = !home->has_counted_run;
    home->has_counted_run = true;
    if (member.serial == 0 || (!is_first && member.epoch == view->state.epoch))
        return;
    if (is_first && has_run_elsewhere(&member, view, config->node)) {
        log_warn(home->options.logger,
                 "%s is an old copy of this node's directory; it joins as a new member",
                 home->options.data_dir);
        member.incarnation = random_u64();
        member.phase = MEMBER_STALE;
    }
    member.run += is_first;
    member.epoch = view->state.epoch;
    home_save(home, &member);
}

struct member membership_anew(const struct home *home, const struct cluster_state *state)
{
    struct member member = home->member;
    member.store = state->store;
    member.cluster = state->cluster;
    member.epoch = state->epoch;
    member.incarnation = random_u64();
    return member;
}
