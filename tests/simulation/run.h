/* One seed: a new disk, and some dozens of lives of the broker on it. */
#pragma once

#include <stdbool.h>

#include "tally.h"

/* Adds to `tally`. Ends the process if the broker breaks a promise. */
void run_seed(uint64_t seed, bool traces, struct tally *tally);
