#include "broker/unacked.h"

enum {
    KEPT_SLOTS = 64 /* an empty set of more gives its memory back */
};

void unacked_free(struct unacked *unacked)
{
    assert(unacked->count == 0);
    unacked_items_free(&unacked->items);
}

void unacked_add(struct unacked *unacked, const struct unacked_item *item)
{
    unacked_items_push(&unacked->items, *item);
    unacked->count++;
}

void unacked_restore(struct unacked *unacked, const struct unacked_item *item)
{
    struct unacked_items *items = &unacked->items;
    size_t index = unacked_items_search(items, item->tag);
    if (index < unacked_items_count(items) && unacked_items_at(items, index)->tag == item->tag)
        *unacked_items_at(items, index) = *item;
    else
        unacked_items_insert(items, index, *item);
    unacked->count++;
}

struct unacked_item *unacked_find(const struct unacked *unacked, uint64_t tag)
{
    const struct unacked_items *items = &unacked->items;
    if (unacked->count == 0 || tag < unacked_items_first(items)->tag)
        return NULL;
    /* Tags are mostly consecutive. */
    size_t index = tag - unacked_items_first(items)->tag;
    if (index >= unacked_items_count(items) || unacked_items_at(items, index)->tag != tag)
        index = unacked_items_search(items, tag);
    if (index == unacked_items_count(items))
        return NULL;
    struct unacked_item *item = unacked_items_at(items, index);
    return item->tag == tag && item->delivery.lane ? item : NULL;
}

/* Keeps one stuck delivery from holding on to the slots of all that came after it. */
static void compact(struct unacked_items *items)
{
    size_t kept = 0;
    for (size_t i = 0; i < unacked_items_count(items); i++)
        if (unacked_items_at(items, i)->delivery.lane)
            *unacked_items_at(items, kept++) = *unacked_items_at(items, i);
    unacked_items_remove(items, kept, unacked_items_count(items) - kept);
}

static struct unacked_item take(struct unacked *unacked, struct unacked_item *slot)
{
    struct unacked_items *items = &unacked->items;
    struct unacked_item item = *slot;
    slot->delivery.lane = NULL;
    unacked->count--;
    while (unacked_items_count(items) > 0 && !unacked_items_first(items)->delivery.lane)
        unacked_items_pop_first(items);
    if (unacked_items_count(items) > 2 * unacked->count + KEPT_SLOTS)
        compact(items);
    if (unacked->count == 0 && items->raw.capacity > KEPT_SLOTS)
        unacked_items_free(items);
    return item;
}

struct unacked_item unacked_take(struct unacked *unacked, uint64_t tag)
{
    struct unacked_item *slot = unacked_find(unacked, tag);
    assert(slot);
    return take(unacked, slot);
}

bool unacked_take_oldest(struct unacked *unacked, uint64_t last_tag, struct unacked_item *item)
{
    struct unacked_item *oldest = unacked_items_first(&unacked->items);
    if (!oldest || oldest->tag > last_tag)
        return false;
    *item = take(unacked, oldest);
    return true;
}
