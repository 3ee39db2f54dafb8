/* The simulation's choices. They come from the same seeded source as the broker's salts. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "base/random.h"

/* One of the numbers that are listed. */
#define PICK(...) \
    ((const uint64_t[]){__VA_ARGS__}[roll(sizeof(uint64_t[]){__VA_ARGS__} / sizeof(uint64_t))])

/* A number below `bound`. */
static inline uint64_t roll(uint64_t bound)
{
    return random_u64() % bound;
}

/* Never, for 0. */
static inline bool one_in(uint64_t count)
{
    return count > 0 && roll(count) == 0;
}
