#include "broker/entry.h"

void entry_heap_push(struct entries *heap, struct entry entry)
{
    size_t at = entries_count(heap);
    entries_push(heap, entry);
    for (; at > 0 && entries_at(heap, (at - 1) / 2)->number > entry.number; at = (at - 1) / 2)
        *entries_at(heap, at) = *entries_at(heap, (at - 1) / 2);
    *entries_at(heap, at) = entry;
}

struct entry entry_heap_pop(struct entries *heap)
{
    struct entry lowest = *entries_first(heap);
    struct entry moved = entries_pop_last(heap);
    size_t count = entries_count(heap);
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count &&
            entries_at(heap, child + 1)->number < entries_at(heap, child)->number)
            child++;
        if (moved.number < entries_at(heap, child)->number)
            break;
        *entries_at(heap, at) = *entries_at(heap, child);
    }
    if (count > 0)
        *entries_at(heap, at) = moved;
    return lowest;
}

struct entry entry_heap_remove(struct entries *heap, size_t at)
{
    struct entry removed = *entries_at(heap, at);
    for (; at > 0; at = (at - 1) / 2)
        *entries_at(heap, at) = *entries_at(heap, (at - 1) / 2);
    entry_heap_pop(heap);
    return removed;
}
