/* An intrusive, circular, doubly linked list. Heads and links are the same type, and both need
 * list_init. A link that is in no list points to itself, so removing it twice is harmless. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct list {
    struct list *previous;
    struct list *next;
};

static inline void list_init(struct list *list)
{
    list->previous = list;
    list->next = list;
}

static inline bool list_is_empty(const struct list *list)
{
    return list->next == list;
}

static inline bool list_is_linked(const struct list *link)
{
    return link->next != link;
}

static inline void list_insert_after(struct list *place, struct list *link)
{
    link->previous = place;
    link->next = place->next;
    place->next->previous = link;
    place->next = link;
}

static inline void list_append(struct list *list, struct list *link)
{
    list_insert_after(list->previous, link);
}

static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* Unlinks and returns the first link of a list that is not empty. */
static inline struct list *list_pop(struct list *list)
{
    struct list *link = list->next;
    list->next = link->next;
    link->next->previous = list;
    list_init(link);
    return link;
}

/* Makes `to` the head of everything in `from`, which is left empty. */
static inline void list_move_all(struct list *to, struct list *from)
{
    list_insert_after(from, to);
    list_remove(from);
}

#define LIST_FIRST(list, type, member) CONTAINER_OF((list)->next, type, member)
#define LIST_POP(list, type, member) CONTAINER_OF(list_pop(list), type, member)

/* The body may remove `link`, but no other. */
#define list_for_each(link, head)                                                       \
    for (struct list * (link) = (head)->next, *after_ = (link)->next; (link) != (head); \
         (link) = after_, after_ = (link)->next)
