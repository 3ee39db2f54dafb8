#pragma once

#include <stddef.h>

/* Sorts items that start with a uint64_t, by that. `items` may be NULL if there are none. */
void sort_by_number(void *items, size_t count, size_t item_size);
