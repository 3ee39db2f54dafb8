#include "base/sort.h"

#include <stdint.h>
#include <stdlib.h>

static int compare_numbers(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void sort_by_number(void *items, size_t count, size_t item_size)
{
    if (count > 0)
        qsort(items, count, item_size, compare_numbers);
}
