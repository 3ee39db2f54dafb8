#include "seeded_random.h"

#include "base/random.h"

/* Global, because the functions that it replaces take no context. */
static uint64_t state;

void seeded_random_reset(uint64_t seed)
{
    state = seed;
}

/* SplitMix64. */
uint64_t random_u64(void)
{
    uint64_t value = state += 0x9E3779B97F4A7C15U;
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9U;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBU;
    return value ^ (value >> 31);
}

void random_fill(void *destination, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)destination)[i] = (uint8_t)random_u64();
}

void random_fill_name(char *destination, size_t size)
{
    for (size_t i = 0; i < size; i++)
        destination[i] = (char)('a' + random_u64() % 26);
}
