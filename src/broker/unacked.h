/* The deliveries that a client has yet to answer, by the ascending tags that it knows them by.
 * All zeros is an empty set. */
#pragma once

#include "broker/consumer.h"

struct unacked_item {
    uint64_t tag;
    struct consumer *consumer; /* NULL if it was asked for singly */
    struct delivery delivery;  /* its lane is NULL once it is answered */
};

DEFINE_DEQUE(unacked_items, struct unacked_item);
DEFINE_DEQUE_SEARCH(unacked_items, tag);

struct unacked {
    struct unacked_items items; /* the first is never an answered one */
    size_t count;
};

/* It must be empty. */
void unacked_free(struct unacked *unacked);
void unacked_add(struct unacked *unacked, const struct unacked_item *item);
/* For one that was taken, and is unanswered after all. */
void unacked_restore(struct unacked *unacked, const struct unacked_item *item);
/* NULL if it isn't there. */
struct unacked_item *unacked_find(const struct unacked *unacked, uint64_t tag);

static inline bool unacked_has(const struct unacked *unacked, uint64_t tag)
{
    return unacked_find(unacked, tag) != NULL;
}

/* The caller settles or requeues what these two take out. `tag` must be there. */
struct unacked_item unacked_take(struct unacked *unacked, uint64_t tag);
/* Takes the oldest, unless there is none up to `last_tag`. */
bool unacked_take_oldest(struct unacked *unacked, uint64_t last_tag, struct unacked_item *item);
