#include "base/map.h"

#include <assert.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"
#include "base/random.h"

enum {
    SMALLEST_CAPACITY = 2,
    CACHED_CAPACITY_MAX = 2048, /* so few slots stay in the cache, and need no prefetch */
};

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){.seed = map->seed};
}

static uint32_t hash_of(const struct map *map, struct slice key)
{
    return (uint32_t)XXH3_64bits_withSeed(key.data, key.size, map->seed);
}

/* The slot that holds `key`, or else the free one where it would go. */
static struct map_slot *probe(const struct map *map, struct slice key, uint32_t hash)
{
    uint32_t mask = map->capacity - 1;
    for (uint32_t i = hash & mask;; i = (i + 1) & mask) {
        struct map_slot *slot = &map->slots[i];
        if (!slot->value)
            return slot;
        if (slot->hash == hash && slice_equals(slice_of(slot->key, slot->key_size), key))
            return slot;
    }
}

static void resize(struct map *map, uint32_t capacity)
{
    struct map old = *map;
    map->capacity = capacity;
    map->slots = memory_zalloc(capacity * sizeof *map->slots);
    for (uint32_t i = 0; i < old.capacity; i++) {
        const struct map_slot *slot = &old.slots[i];
        if (slot->value)
            *probe(map, slice_of(slot->key, slot->key_size), slot->hash) = *slot;
    }
    free(old.slots);
}

void *map_get(const struct map *map, struct slice key)
{
    return map->count > 0 ? probe(map, key, hash_of(map, key))->value : NULL;
}

void map_prefetch(const struct map *map, struct slice key)
{
    if (map->capacity > CACHED_CAPACITY_MAX)
        __builtin_prefetch(&map->slots[hash_of(map, key) & (map->capacity - 1)]);
}

void map_put(struct map *map, struct slice key, void *value)
{
    if (map->seed == 0)
        map->seed = random_u64();
    if (((size_t)map->count + 1) * 4 > (size_t)map->capacity * 3)
        resize(map, MAX(map->capacity * 2, SMALLEST_CAPACITY));

    uint32_t hash = hash_of(map, key);
    struct map_slot *slot = probe(map, key, hash);
    assert(value && !slot->value);
    *slot = (struct map_slot){key.data, (uint32_t)key.size, hash, value};
    map->count++;
}

void map_remove(struct map *map, struct slice key)
{
    assert(map->count > 0);
    uint32_t mask = map->capacity - 1;
    uint32_t hole = (uint32_t)(probe(map, key, hash_of(map, key)) - map->slots);
    assert(map->slots[hole].value);

    /* Pull back whatever probed past the hole, so that there are no tombstones. */
    for (uint32_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        uint32_t distance_from_home = (i - map->slots[i].hash) & mask;
        if (distance_from_home >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = NULL;

    if (--map->count == 0)
        map_free(map);
    else if (map->count < map->capacity / 8)
        resize(map, map->capacity / 2);
}

void *map_next(const struct map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        void *value = map->slots[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}

/* An entry's rank is its hash read backwards, so those with one home slot have neighbouring ranks
 * at every capacity. */
static uint32_t reverse_bits(uint32_t bits)
{
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0F0F0F0F) << 4 | (bits >> 4 & 0x0F0F0F0F);
    return __builtin_bswap32(bits);
}

static struct map_place place_of(const struct map_slot *slot)
{
    return (struct map_place){reverse_bits(slot->hash), (uintptr_t)slot->value};
}

static bool is_before(struct map_place a, struct map_place b)
{
    return a.rank != b.rank ? a.rank < b.rank : a.value < b.value;
}

/* Of the entries with that home, the first after `place`. */
static const struct map_slot *find_after(const struct map *map, uint32_t home,
                                         struct map_place place)
{
    uint32_t mask = map->capacity - 1;
    const struct map_slot *first = NULL;
    for (uint32_t i = home; map->slots[i].value; i = (i + 1) & mask) {
        const struct map_slot *slot = &map->slots[i];
        if ((slot->hash & mask) == home && is_before(place, place_of(slot)) &&
            (!first || is_before(place_of(slot), place_of(first))))
            first = slot;
    }
    return first;
}

void *map_walk(const struct map *map, struct map_place *place)
{
    uint32_t mask = map->capacity - 1;
    uint64_t rank = place->rank;
    for (; map->count > 0 && rank <= UINT32_MAX; rank = (rank | ~reverse_bits(mask)) + 1) {
        const struct map_slot *slot = find_after(map, reverse_bits((uint32_t)rank) & mask, *place);
        if (slot) {
            *place = place_of(slot);
            return slot->value;
        }
    }
    return NULL;
}

void *map_at(const struct map *map, struct map_place place)
{
    uint32_t hash = reverse_bits(place.rank);
    uint32_t mask = map->capacity - 1;
    for (uint32_t i = hash & mask; map->count > 0 && map->slots[i].value; i = (i + 1) & mask)
        if (map->slots[i].hash == hash && (uintptr_t)map->slots[i].value == place.value)
            return map->slots[i].value;
    return NULL;
}

void *map_locate(const struct map *map, struct slice key, struct map_place *place)
{
    if (map->count == 0)
        return NULL;
    const struct map_slot *slot = probe(map, key, hash_of(map, key));
    *place = place_of(slot);
    return slot->value;
}
