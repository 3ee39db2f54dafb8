/* A set of numbers, kept as sorted ranges that never touch. All zeros is the empty set. */
#pragma once

#include <stdbool.h>

#include "base/deque.h"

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
void range_set_add_all(struct range_set *set, const struct range_set *other);
void range_set_remove(struct range_set *set, struct range range);
bool range_set_intersects(const struct range_set *set, struct range range);
/* How many numbers it holds. Takes time by the range. */
uint64_t range_set_size(const struct range_set *set);
