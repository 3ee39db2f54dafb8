/* What one user may do in one virtual host. It remembers verdicts, and is replaced with the rules.
 */
#pragma once

#include "base/slice.h"
#include "config/config.h"

struct grant {
    struct slice vhost;
    bool is_admitted;
    bool allows_all[RIGHT_COUNT];
    bool limits_topics;
    struct grant_rules *rules;
};

struct user;

/* It keeps nothing of `user`. */
struct grant *grant_new(const struct user *user, struct slice vhost, enum acl_policy fallback);
void grant_free(struct grant *grant);

bool grant_allows_slowly(const struct grant *grant, enum right right, struct slice name);

static inline bool grant_allows(const struct grant *grant, enum right right, struct slice name)
{
    return grant->allows_all[right] || grant_allows_slowly(grant, right, name);
}

/* True for an exchange that it has no topic permission for. */
bool grant_allows_topic(const struct grant *grant, enum right right, struct slice exchange,
                        struct slice key);

bool grant_allows_every_topic(const struct grant *grant, enum right right, struct slice exchange);
