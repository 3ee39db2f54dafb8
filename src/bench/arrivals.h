/* Which of one publisher's messages have come out of a queue that several consumers share. It holds
 * a bit for each, from the oldest that is missing. All zeros is none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/deque.h"

DEFINE_DEQUE(arrival_words, uint64_t);

struct arrivals {
    uint64_t full_words; /* before the first of `words` */
    struct arrival_words words;
};

void arrivals_free(struct arrivals *arrivals);
/* Returns false if it has come before. */
bool arrivals_add(struct arrivals *arrivals, uint64_t sequence);
