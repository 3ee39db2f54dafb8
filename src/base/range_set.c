#include "base/range_set.h"

#include "base/memory.h"

void range_set_free(struct range_set *set)
{
    ranges_free(&set->ranges);
}

void range_set_add(struct range_set *set, struct range range)
{
    assert(range.first < range.end);
    struct ranges *ranges = &set->ranges;
    struct range *last = ranges_last(ranges);
    if (last && last->end == range.first) {
        last->end = range.end;
        return;
    }

    size_t start = ranges_search(ranges, range.first);
    size_t stop = start;
    for (; stop < ranges_count(ranges) && ranges_at(ranges, stop)->first <= range.end; stop++) {
        range.first = MIN(range.first, ranges_at(ranges, stop)->first);
        range.end = MAX(range.end, ranges_at(ranges, stop)->end);
    }
    if (stop == start) {
        ranges_insert(ranges, start, range);
    } else {
        *ranges_at(ranges, start) = range;
        ranges_remove(ranges, start + 1, stop - start - 1);
    }
}

void range_set_add_all(struct range_set *set, const struct range_set *other)
{
    for (size_t i = 0; i < ranges_count(&other->ranges); i++)
        range_set_add(set, *ranges_at(&other->ranges, i));
}

void range_set_remove(struct range_set *set, struct range range)
{
    assert(range.first < range.end);
    struct ranges *ranges = &set->ranges;
    size_t start = ranges_search(ranges, range.first + 1);
    if (start == ranges_count(ranges))
        return;

    struct range *front = ranges_at(ranges, start);
    if (front->first < range.first) {
        struct range remainder = {range.end, front->end};
        front->end = range.first;
        start++;
        if (remainder.first < remainder.end) {
            ranges_insert(ranges, start, remainder);
            return;
        }
    }

    size_t stop = start;
    while (stop < ranges_count(ranges) && ranges_at(ranges, stop)->end <= range.end)
        stop++;
    if (stop < ranges_count(ranges)) {
        struct range *back = ranges_at(ranges, stop);
        back->first = MAX(back->first, range.end);
    }
    ranges_remove(ranges, start, stop - start);
}

bool range_set_intersects(const struct range_set *set, struct range range)
{
    size_t index = ranges_search(&set->ranges, range.first + 1);
    return index < ranges_count(&set->ranges) && ranges_at(&set->ranges, index)->first < range.end;
}

uint64_t range_set_size(const struct range_set *set)
{
    uint64_t size = 0;
    for (size_t i = 0; i < ranges_count(&set->ranges); i++)
        size += ranges_at(&set->ranges, i)->end - ranges_at(&set->ranges, i)->first;
    return size;
}
