/* A message in one lane of one queue. */
#pragma once

#include "base/deque.h"
#include "broker/budget.h"

struct entry {
    uint64_t number : 63;
    uint64_t is_stored : 1;
    struct message *message; /* held against the budget; NULL if it is only in the store */
};

DEFINE_DEQUE(entries, struct entry);
DEFINE_DEQUE_SEARCH(entries, number);

static inline void entry_drop_message(struct entry *entry, struct budget *budget)
{
    if (entry->message)
        budget_release(budget, entry->message);
    entry->message = NULL;
}

/* Entries as a heap, with the lowest number first. */
void entry_heap_push(struct entries *heap, struct entry entry);
struct entry entry_heap_pop(struct entries *heap);
struct entry entry_heap_remove(struct entries *heap, size_t at);
