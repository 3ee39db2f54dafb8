/* Stands in for base/random.c at link time, so that salts and map seeds follow from the seed. */
#pragma once

#include <stdint.h>

void seeded_random_reset(uint64_t seed);
