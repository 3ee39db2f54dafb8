/* As much of the stored definitions as the tools need: their names, and what they refer to.
 * broker/definitions.c writes them, and docs/storage-format.md describes them. */
#pragma once

#include "maintenance/salvage.h"

enum stored_kind {
    STORED_VHOST = 1,
    STORED_EXCHANGE = 2,
    STORED_QUEUE = 3,
    STORED_BINDING = 4,
    STORED_GROUP = 5,
    STORED_KIND_END,
};

struct stored {
    uint64_t parent;      /* its virtual host, source or stream; 0 for a virtual host */
    uint64_t destination; /* of a binding */
    struct slice name;    /* or a binding's key */
    struct reader rest;
};

struct stored stored_read(const struct definition *definition);
/* Such as "queue 'orders' in vhost '/'". It is one line of text, whatever the names hold. */
void stored_describe(struct buffer *out, const struct catalog *catalog, uint64_t id);
/* Ascending. */
void stored_list_ids(const struct catalog *catalog, struct numbers *ids);
