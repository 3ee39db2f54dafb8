/* Blocks from malloc that were about to be freed, kept for the next allocation of their size. A
 * stream of messages frees and allocates the same few sizes, in runs too long for malloc's own
 * cache. For one thread. All zeros keeps nothing. */
#pragma once

#include <malloc.h>
#include <stdlib.h>

enum {
    /* Sizes are grouped as glibc does it, so that a block fits all of its group. */
    SPARES_STEP_BYTES = 16,
    SPARES_LEAST_BYTES = 8,
    SPARES_GROUP_COUNT = 512,
};

struct spare {
    struct spare *next;
};

struct spares {
    size_t limit_bytes;
    size_t kept_bytes;
    struct spare *groups[SPARES_GROUP_COUNT];
};

/* As malloc. The block may be given to free. */
static inline void *spares_take(struct spares *spares, size_t size)
{
    size_t group = (size + SPARES_STEP_BYTES - 1 - SPARES_LEAST_BYTES) / SPARES_STEP_BYTES;
    if (group >= SPARES_GROUP_COUNT || !spares->groups[group])
        return malloc(size);
    struct spare *spare = spares->groups[group];
    spares->groups[group] = spare->next;
    spares->kept_bytes -= group * SPARES_STEP_BYTES;
    return spare;
}

/* As free, for a block of any origin. */
static inline void spares_give(struct spares *spares, void *block)
{
    size_t group = (malloc_usable_size(block) - SPARES_LEAST_BYTES) / SPARES_STEP_BYTES;
    if (group >= SPARES_GROUP_COUNT || spares->kept_bytes >= spares->limit_bytes) {
        free(block);
        return;
    }
    struct spare *spare = block;
    spare->next = spares->groups[group];
    spares->groups[group] = spare;
    spares->kept_bytes += group * SPARES_STEP_BYTES;
}

/* Frees all that it keeps, and leaves it usable. */
void spares_free(struct spares *spares);
