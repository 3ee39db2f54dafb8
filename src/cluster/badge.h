/* Who the members of a cluster are. A badge is a name with one incarnation of its data directory.
 */
#pragma once

#include "base/buffer.h"
#include "config/cluster.h"

struct badge {
    char name[CLUSTER_NAME_MAX_BYTES + 1];
    uint64_t incarnation;
};

/* In order of name. All zeros is empty. */
struct badges {
    size_t count;
    struct badge items[CLUSTER_NODES_MAX];
};

/* Returns false if that is no name. */
bool badge_init(struct badge *badge, struct slice name, uint64_t incarnation);
bool badge_equals(const struct badge *a, const struct badge *b);

bool badges_have(const struct badges *badges, const struct badge *badge);
bool badges_have_name(const struct badges *badges, const char *name);
bool badges_equal(const struct badges *a, const struct badges *b);
/* Harmless if it is there already. Returns false if there is no room. */
bool badges_add(struct badges *badges, const struct badge *badge);
/* "a, b" */
void badges_put_names(struct buffer *text, const struct badges *badges);
