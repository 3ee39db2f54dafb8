#include "cluster/badge.h"

#include "base/memory.h"

bool badge_init(struct badge *badge, struct slice name, uint64_t incarnation)
{
    *badge = (struct badge){.incarnation = incarnation};
    if (name.size == 0 || name.size > CLUSTER_NAME_MAX_BYTES || slice_has_byte(name, '\0'))
        return false;
    memcpy(badge->name, name.data, name.size);
    return true;
}

bool badge_equals(const struct badge *a, const struct badge *b)
{
    return a->incarnation == b->incarnation && strcmp(a->name, b->name) == 0;
}

bool badges_have(const struct badges *badges, const struct badge *badge)
{
    for (size_t i = 0; i < badges->count; i++)
        if (badge_equals(&badges->items[i], badge))
            return true;
    return false;
}

bool badges_have_name(const struct badges *badges, const char *name)
{
    for (size_t i = 0; i < badges->count; i++)
        if (strcmp(badges->items[i].name, name) == 0)
            return true;
    return false;
}

bool badges_equal(const struct badges *a, const struct badges *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (!badges_have(b, &a->items[i]))
            return false;
    return a->count == b->count;
}

bool badges_add(struct badges *badges, const struct badge *badge)
{
    if (badges_have(badges, badge))
        return true;
    if (badges->count == COUNT_OF(badges->items))
        return false;
    size_t place = badges->count++;
    for (; place > 0 && strcmp(badges->items[place - 1].name, badge->name) > 0; place--)
        badges->items[place] = badges->items[place - 1];
    badges->items[place] = *badge;
    return true;
}

void badges_put_names(struct buffer *text, const struct badges *badges)
{
    for (size_t i = 0; i < badges->count; i++)
        buffer_printf(text, "%s%s", i > 0 ? ", " : "", badges->items[i].name);
}
