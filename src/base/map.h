/* A hash table from bytes to pointers, seeded at random so that peers can't aim for collisions.
 * It owns neither: a key must live as long as its entry, usually inside the value.
 * All zeros is an empty map, and an empty map holds no memory. */
#pragma once

#include "base/slice.h"

struct map_slot {
    const uint8_t *key;
    uint32_t key_size;
    uint32_t hash;
    void *value; /* NULL in a free slot */
};

struct map {
    struct map_slot *slots;
    uint32_t capacity;
    uint32_t count;
    uint64_t seed;
};

void map_free(struct map *map);
void *map_get(const struct map *map, struct slice key);
/* Lets lookups in several large maps wait for memory together. */
void map_prefetch(const struct map *map, struct slice key);
/* `key` must be absent, and `value` not NULL. */
void map_put(struct map *map, struct slice key, void *value);
/* `key` must be present. */
void map_remove(struct map *map, struct slice key);

/* The next value at or after slot `*cursor`, or NULL. The map must not change meanwhile. */
void *map_next(const struct map *map, size_t *cursor);

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define map_for_each(type, value, map)                    \
    for (size_t cursor_ = 0, once_ = 1; once_; once_ = 0) \
        for (type * value; (value = map_next(map, &cursor_));)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A place in an order of the entries that no change to the map disturbs, for walks that take
 * several turns. All zeros comes before every entry. */
struct map_place {
    uint32_t rank;
    uintptr_t value; /* only compared */
};

/* The first value after `*place`, which then is its place. NULL at the end. */
void *map_walk(const struct map *map, struct map_place *place);
/* NULL if the entry is gone. */
void *map_at(const struct map *map, struct map_place place);
/* Like map_get. */
void *map_locate(const struct map *map, struct slice key, struct map_place *place);

/* The key of an entry that is known by a number. */
static inline struct slice map_key_of_id(const uint64_t *id)
{
    return slice_of(id, sizeof *id);
}
