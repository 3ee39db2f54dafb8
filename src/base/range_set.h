/* A set of numbers, kept as sorted ranges that never touch. All zeros is the empty set. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/deque.h"
#include "base/reader.h"

/* From `first` up to, but without, `end`. */
struct range {
    uint64_t first;
    uint64_t end;
};

DEFINE_DEQUE(ranges, struct range);
DEFINE_DEQUE_SEARCH(ranges, end);

struct range_set {
    struct ranges ranges;
};

static inline struct range range_of_one(uint64_t number)
{
    return (struct range){number, number + 1};
}

static inline bool range_set_is_empty(const struct range_set *set)
{
    return ranges_count(&set->ranges) == 0;
}

/* The set must not be empty. */
static inline uint64_t range_set_lowest(const struct range_set *set)
{
    return ranges_at(&set->ranges, 0)->first;
}

void range_set_free(struct range_set *set);
void range_set_add(struct range_set *set, struct range range);
/* For gathering many in any order, since adding in the middle moves what is beside it. Until
 * range_set_sort, the set may only be piled on, freed, or asked whether it is empty. */
void range_set_pile(struct range_set *set, struct range range);
void range_set_sort(struct range_set *set);
void range_set_add_all(struct range_set *set, const struct range_set *other);
void range_set_remove(struct range_set *set, struct range range);
void range_set_remove_all(struct range_set *set, const struct range_set *other);
/* Returns how many numbers that took out. */
uint64_t range_set_remove_below(struct range_set *set, uint64_t end);
bool range_set_intersects(const struct range_set *set, struct range range);
/* How many numbers it holds. Takes time by the range. */
uint64_t range_set_size(const struct range_set *set);
uint64_t range_set_size_within(const struct range_set *set, struct range bounds);
/* Adds what `other` holds within `bounds`. */
void range_set_add_within(struct range_set *set, const struct range_set *other,
                          struct range bounds);

/* As varints: a count, then the gap before each range and its length. */
size_t range_set_size_bound(const struct range_set *set);
void range_set_put(struct buffer *out, const struct range_set *set);
/* Adds to `set`. Fails the reader if it doesn't parse. */
void range_set_read(struct reader *reader, struct range_set *set);
