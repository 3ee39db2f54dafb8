#include "cluster/founding.h"

#include <inttypes.h>

#include "base/random.h"

bool founding_check_bootstrap(const struct home *home, const struct view *view,
                              const struct cluster_config *config, struct error *error)
{
    if (view->state_revision != 0)
        return error_set(error, "etcd has a cluster under %s already; to join it, start this node",
                         config->etcd_prefix);
    return home->member.epoch == 0 ||
           error_set(error,
                     "%s belongs to a cluster already; if its etcd is lost, use "
                     "`stoatmq cluster promote`",
                     home->options.data_dir);
}

static void put_warning(struct buffer *warning, const struct home *home, const struct view *view,
                        const char *node)
{
    const struct member *member = &home->member;
    struct badge badge;
    badge_init(&badge, slice_of_text(node), member->incarnation);
    if (view->state_revision == 0 || view->state.epoch < member->epoch) {
        buffer_printf(warning,
                      "etcd no longer knows which nodes were in sync. If '%s' was not among them "
                      "at the end, all that was confirmed since it fell behind is lost.\n",
                      node);
    } else {
        buffer_printf(warning, "In epoch %" PRIu64 ", the in-sync set is: ", view->state.epoch);
        badges_put_names(warning, &view->state.in_sync);
        buffer_printf(warning,
                      badges_have(&view->state.in_sync, &badge)
                          ? ".\nUnless this directory is an old copy, '%s' is in it, and would be "
                            "elected if it were started.\n"
                          : ".\nThis directory of '%s' is not in it. All that was confirmed since "
                            "it fell behind, or was backed up, is lost.\n",
                      node);
    }
    if (member->serial != 0)
        buffer_printf(warning, "The last epoch that it saw is %" PRIu64 ".\n", member->epoch);
    buffer_printf(warning, "Messages that were acknowledged since then come back.\n"
                           "Every other node replaces its data with a copy of this one's.\n");
}

bool founding_check_promotion(const struct home *home, const struct view *view,
                              const struct cluster_config *config, struct buffer *warning,
                              struct error *error)
{
    const char *data_dir = home->options.data_dir;
    if (view->leader_revision != 0)
        return error_set(error, "'%s' is the leader; stop it first, and let its lease run out",
                         view->leader.badge.name);
    if (!home->has_data)
        return error_set(error, "%s has no data to promote", data_dir);
    if (view->state_revision == 0 && home->member.serial == 0)
        return error_set(error,
                         "neither etcd nor %s knows a cluster; use `stoatmq cluster "
                         "bootstrap`",
                         data_dir);
    if (view->state_revision != 0 &&
        memcmp(&home->layout.id, &view->state.store, sizeof view->state.store) != 0)
        return error_set(error, "%s doesn't hold the data of the cluster under %s in etcd",
                         data_dir, config->etcd_prefix);
    put_warning(warning, home, view, config->node);
    return true;
}

static bool write_member(struct home *home, struct error *error)
{
    return member_write(home->options.disk, home->options.data_dir, &home->member, error);
}

/* Opening it as a single broker's makes it if need be, and adds a batch that is of no epoch. */
static bool end_history(struct home *home, struct error *error)
{
    struct store *store = store_open(&home->options, error);
    if (!store)
        return false;
    home->member.store = store_id(store);
    store_free(store);
    return true;
}

bool founding_prepare(struct home *home, const struct view *view,
                      const struct cluster_config *config, struct cluster_state *state,
                      struct error *error)
{
    struct member *member = &home->member;
    if (view->state_revision != 0)
        member->cluster = view->state.cluster;
    else if (member->serial == 0)
        member->cluster = random_u64();
    member->incarnation = random_u64();
    member->epoch = MAX(member->epoch, view->state.epoch);
    member->phase = MEMBER_SOUND;
    /* It leaves any set before its log departs from the others'. */
    if ((member->serial != 0 && !write_member(home, error)) || !end_history(home, error) ||
        !write_member(home, error))
        return false;
    *state = (struct cluster_state){member->cluster, member->store, member->epoch, {.count = 1}};
    badge_init(&state->in_sync.items[0], slice_of_text(config->node), member->incarnation);
    return true;
}
