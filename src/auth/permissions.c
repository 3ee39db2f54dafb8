#include "auth/permissions.h"

#include "base/regex.h"

static const struct permission_config every_right = {
    .patterns = {(char *)".*", (char *)".*", (char *)".*"}};

static bool spells_out(const struct permission_config *entry, struct slice vhost)
{
    return slice_equals(slice_of_text(entry->vhost), vhost);
}

/* An entry that spells the name out goes before patterns, and of those the first counts. */
static bool is_better(const struct permission_config *entry, const struct permission_config *best,
                      struct slice vhost)
{
    if (best || spells_out(entry, vhost))
        return spells_out(entry, vhost) && !(best && spells_out(best, vhost));
    struct error error;
    struct regex *regex = regex_new_whole(slice_of_text(entry->vhost), &error);
    bool matches = regex && regex_matches(regex, vhost);
    regex_free(regex);
    return matches;
}

static const struct seat *seat_of(const struct user *user, struct slice vhost)
{
    return user->account ? map_get(&user->account->seats, vhost) : NULL;
}

const struct permission_config *permissions_find(const struct user *user, struct slice vhost)
{
    const struct seat *seat = seat_of(user, vhost);
    if (seat && seat->permission)
        return &seat->permission->config;
    if (user->is_built_in && !user->account)
        return &every_right;
    const struct permission_list *entries = &user->config->permissions;
    const struct permission_config *best = NULL;
    for (size_t i = 0; i < entries->count; i++)
        if (is_better(&entries->items[i], best, vhost))
            best = &entries->items[i];
    return best;
}

void permissions_find_topics(const struct user *user, struct slice vhost, struct map *by_exchange)
{
    const struct seat *seat = seat_of(user, vhost);
    if (seat)
        map_for_each(struct permission, stored, &seat->topics)
            map_put(by_exchange, slice_of_text(stored->config.exchange), &stored->config);
    const struct permission_list *entries = &user->config->topic_permissions;
    for (size_t i = 0; i < entries->count; i++) {
        struct slice exchange = slice_of_text(entries->items[i].exchange);
        const struct permission_config *best = map_get(by_exchange, exchange);
        if (!is_better(&entries->items[i], best, vhost))
            continue;
        if (best)
            map_remove(by_exchange, exchange);
        map_put(by_exchange, exchange, &entries->items[i]);
    }
}
