/* As much of the stored definitions as the tools need: their names, and what they refer to.
 * broker/definitions.c writes them, and docs/storage-format.md describes them. */
#pragma once

#include "broker/definition_kind.h"
#include "maintenance/salvage.h"

struct stored {
    uint64_t parent;      /* its virtual host, source, owner or user; or 0 */
    uint64_t destination; /* of a binding; or a permission's virtual host */
    uint64_t flags;
    struct slice name; /* or a binding's key, or a topic permission's exchange */
    struct reader rest;
};

static inline bool stored_kind_has_name(uint64_t kind)
{
    return kind != DEFINITION_BUCKET && kind != DEFINITION_KEY_PAGE &&
           kind != DEFINITION_PERMISSION && kind != DEFINITION_VHOST_TRAITS;
}

static inline bool stored_kind_is_permission(uint64_t kind)
{
    return kind == DEFINITION_PERMISSION || kind == DEFINITION_TOPIC_PERMISSION;
}

struct stored stored_read(const struct definition *definition);
/* Such as "queue 'orders' in vhost '/'". It is one line of text, whatever the names hold. */
void stored_describe(struct buffer *out, const struct catalog *catalog, uint64_t id);
/* Ascending. */
void stored_list_ids(const struct catalog *catalog, struct numbers *ids);
