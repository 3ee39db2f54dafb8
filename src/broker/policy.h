/* Policies give terms to the queues and exchanges whose names they match, now and later. Of each
 * kind, ordinary and operator's, the one with the highest priority applies. */
#pragma once

#include "base/regex.h"
#include "broker/argument_table.h"
#include "broker/vhost.h"

enum {
    POLICIES_MAX = 1000 /* of each kind, in a virtual host */
};

struct policy_declaration {
    bool is_operator;
    struct slice name;
    struct slice pattern;
    struct slice apply_to; /* all, queues, exchanges, classic_queues, quorum_queues or streams */
    int64_t priority;
    struct slice definition; /* a field table */
};

struct policy {
    struct list link;
    uint64_t id;
    struct policy_declaration declared;
    unsigned scopes;
    struct regex *regex;
    uint8_t bytes[];
};

/* Either may be NULL. */
struct applied_policies {
    const struct policy *ordinary;
    const struct policy *operators;
};

/* These two move `broker->definitions_position`. The first replaces one of that name and kind. The
 * second returns whether there was one. */
bool policy_set(struct vhost *vhost, const struct policy_declaration *declaration,
                struct error *error);
bool policy_delete(struct vhost *vhost, bool is_operator, struct slice name);

/* A change reaches up to some 200 queues at once, and the others over the next turns. */
static inline bool policies_are_spreading(const struct vhost *vhost)
{
    return vhost->policy_sweep != NULL;
}

static inline struct policy *policy_find(const struct vhost *vhost, bool is_operator,
                                         struct slice name)
{
    return map_get(&vhost->policies_by_name[is_operator], name);
}

/* For one entry of a definition. */
bool policy_check_entry(bool is_operator, struct slice key, struct field field,
                        struct error *error);

/* Only puts it into memory. Then policies_apply, which does all of its work at once. */
struct policy *policy_add(struct vhost *vhost, uint64_t id,
                          const struct policy_declaration *declaration, struct error *error);
void policies_apply(struct vhost *vhost);
void policies_free(struct vhost *vhost);

struct applied_policies policies_matching(const struct vhost *vhost, enum argument_scope scope,
                                          struct slice name);
/* They last until the terms of that queue or exchange are worked out again. */
struct term_sources policies_sources(const struct vhost *vhost, enum argument_scope scope,
                                     struct slice name, struct slice arguments);
