/* The state of definitions_load. A definition refers only to lower ids, so one pass in order of id
 * resolves everything. */
#pragma once

#include "base/reader.h"
#include "broker/broker.h"

struct loading {
    struct broker *broker;
    struct map vhosts; /* each of these by id */
    struct map destinations;
    struct map bookmarks;
    struct map accounts;
};

static inline void *read_reference(struct reader *fields, const struct map *by_id)
{
    uint64_t id = read_varint(fields);
    return map_get(by_id, map_key_of_id(&id));
}
