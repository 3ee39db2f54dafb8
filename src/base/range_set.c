#include "base/range_set.h"

#include "base/memory.h"
#include "base/sort.h"

enum {
    FEW_RANGES = 32 /* moving the set this often costs less than one pass over it */
};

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

void range_set_pile(struct range_set *set, struct range range)
{
    assert(range.first < range.end);
    struct range *last = ranges_last(&set->ranges);
    if (last && last->end == range.first)
        last->end = range.end;
    else
        ranges_push(&set->ranges, range);
}

static bool is_sorted(const struct ranges *ranges)
{
    for (size_t i = 1; i < ranges_count(ranges); i++)
        if (ranges_at(ranges, i)->first <= ranges_at(ranges, i - 1)->end)
            return false;
    return true;
}

void range_set_sort(struct range_set *set)
{
    struct ranges *ranges = &set->ranges;
    if (is_sorted(ranges))
        return;
    sort_by_number(ranges_first(ranges), ranges_count(ranges), sizeof(struct range));
    size_t kept = 1;
    for (size_t i = 1; i < ranges_count(ranges); i++) {
        struct range *last = ranges_at(ranges, kept - 1);
        struct range next = *ranges_at(ranges, i);
        if (next.first <= last->end)
            last->end = MAX(last->end, next.end);
        else
            *ranges_at(ranges, kept++) = next;
    }
    ranges_remove(ranges, kept, ranges_count(ranges) - kept);
}

/* A merge into a new set, since adding in the middle moves what is beside it. */
void range_set_add_all(struct range_set *set, const struct range_set *other)
{
    struct range_set merged = {0};
    for (size_t i = 0; i < ranges_count(&other->ranges); i++) {
        struct range range = *ranges_at(&other->ranges, i);
        while (!range_set_is_empty(set) && range_set_lowest(set) < range.first)
            range_set_add(&merged, ranges_pop_first(&set->ranges));
        range_set_add(&merged, range);
    }
    while (!range_set_is_empty(set))
        range_set_add(&merged, ranges_pop_first(&set->ranges));
    range_set_free(set);
    *set = merged;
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

/* One pass into a new set, since removing from the middle moves what is beside it. */
static void subtract(struct range_set *set, const struct ranges *holes)
{
    struct ranges kept = {0};
    size_t next = 0;
    for (size_t i = 0; i < ranges_count(&set->ranges); i++) {
        struct range rest = *ranges_at(&set->ranges, i);
        for (; next < ranges_count(holes) && ranges_at(holes, next)->first < rest.end; next++) {
            struct range hole = *ranges_at(holes, next);
            if (rest.first < hole.first)
                ranges_push(&kept, (struct range){rest.first, hole.first});
            rest.first = MAX(rest.first, hole.end);
            if (hole.end > rest.end) /* it may reach into the next range too */
                break;
        }
        if (rest.first < rest.end)
            ranges_push(&kept, rest);
    }
    range_set_free(set);
    set->ranges = kept;
}

/* At most, by removing `holes` one by one. Near either end of the set it is little. */
static size_t ranges_moved(const struct ranges *ranges, const struct ranges *holes)
{
    size_t up_to_last = ranges_search(ranges, ranges_last(holes)->end);
    size_t from_first = ranges_count(ranges) - ranges_search(ranges, ranges_first(holes)->first);
    return ranges_count(holes) * MIN(up_to_last + ranges_count(holes), from_first);
}

void range_set_remove_all(struct range_set *set, const struct range_set *other)
{
    const struct ranges *holes = &other->ranges;
    if (ranges_count(holes) > FEW_RANGES &&
        ranges_moved(&set->ranges, holes) > FEW_RANGES * ranges_count(&set->ranges)) {
        subtract(set, holes);
        return;
    }
    for (size_t i = 0; i < ranges_count(holes); i++)
        range_set_remove(set, *ranges_at(holes, i));
}

bool range_set_intersects(const struct range_set *set, struct range range)
{
    size_t index = ranges_search(&set->ranges, range.first + 1);
    return index < ranges_count(&set->ranges) && ranges_at(&set->ranges, index)->first < range.end;
}

uint64_t range_set_size(const struct range_set *set)
{
    return range_set_size_within(set, (struct range){0, UINT64_MAX});
}

/* The range at `index`, cut to `bounds`. Returns false if there is none within them. */
static bool range_within(const struct range_set *set, size_t index, struct range bounds,
                         struct range *range)
{
    if (index == ranges_count(&set->ranges))
        return false;
    range->first = MAX(ranges_at(&set->ranges, index)->first, bounds.first);
    range->end = MIN(ranges_at(&set->ranges, index)->end, bounds.end);
    return range->first < range->end;
}

uint64_t range_set_size_within(const struct range_set *set, struct range bounds)
{
    uint64_t size = 0;
    struct range range;
    for (size_t i = ranges_search(&set->ranges, bounds.first + 1);
         range_within(set, i, bounds, &range); i++)
        size += range.end - range.first;
    return size;
}

void range_set_add_within(struct range_set *set, const struct range_set *other, struct range bounds)
{
    struct range range;
    for (size_t i = ranges_search(&other->ranges, bounds.first + 1);
         range_within(other, i, bounds, &range); i++)
        range_set_add(set, range);
}

uint64_t range_set_remove_below(struct range_set *set, uint64_t end)
{
    uint64_t count = 0;
    while (!range_set_is_empty(set) && range_set_lowest(set) < end) {
        struct range *first = ranges_first(&set->ranges);
        count += MIN(first->end, end) - first->first;
        if (first->end > end)
            first->first = end;
        else
            ranges_pop_first(&set->ranges);
    }
    return count;
}

size_t range_set_size_bound(const struct range_set *set)
{
    return (1 + 2 * ranges_count(&set->ranges)) * VARINT_MAX_BYTES;
}

void range_set_put(struct buffer *out, const struct range_set *set)
{
    put_varint(out, ranges_count(&set->ranges));
    uint64_t previous_end = 0;
    for (size_t i = 0; i < ranges_count(&set->ranges); i++) {
        const struct range *range = ranges_at(&set->ranges, i);
        put_varint(out, range->first - previous_end);
        put_varint(out, range->end - range->first);
        previous_end = range->end;
    }
}

void range_set_read(struct reader *reader, struct range_set *set)
{
    struct range range = {0};
    for (uint64_t left = read_varint(reader); left > 0 && !reader->failed; left--) {
        uint64_t previous_end = range.end;
        range.first = previous_end + read_varint(reader);
        range.end = range.first + read_varint(reader);
        if (previous_end <= range.first && range.first < range.end)
            range_set_add(set, range);
        else
            reader_fail(reader);
    }
}
