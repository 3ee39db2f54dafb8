#include "admin/walk.h"

const struct map *walk_vhosts(const void *parent)
{
    const struct admin *admin = parent;
    return &admin->broker->vhosts;
}

size_t walk_depth(walk_level *const *levels)
{
    size_t depth = 1;
    while (depth < WALK_DEPTH_MAX && levels[depth])
        depth++;
    return depth;
}

struct walk walk_begin(const struct admin *admin, walk_level *const *levels,
                       const struct slice *pins, size_t pin_count)
{
    assert(pin_count < walk_depth(levels));
    struct walk walk = {.levels = levels, .pinned_count = pin_count, .entered_count = pin_count};
    const void *parent = admin;
    for (size_t i = 0; parent && i < pin_count; i++)
        parent = map_locate(levels[i](parent), pins[i], &walk.places[i]);
    walk.is_over = !parent;
    return walk;
}

size_t walk_follow(const struct admin *admin, walk_level *const *levels,
                   const struct map_place *places, size_t count, void *path[WALK_DEPTH_MAX])
{
    const void *parent = admin;
    for (size_t i = 0; i < count; i++)
        if (!(parent = path[i] = map_at(levels[i](parent), places[i])))
            return i;
    return count;
}

bool walk_step(struct walk *walk, const struct admin *admin, void *path[WALK_DEPTH_MAX])
{
    size_t level = walk_follow(admin, walk->levels, walk->places, walk->entered_count, path);
    walk->is_over |= level < walk->pinned_count;
    if (walk->is_over)
        return false;
    const void *parent = level > 0 ? path[level - 1] : admin;
    path[level] = map_walk(walk->levels[level](parent), &walk->places[level]);
    if (!path[level]) {
        walk->is_over = level == walk->pinned_count;
        walk->entered_count = walk->is_over ? level : level - 1;
        return false;
    }
    if (level + 1 == walk_depth(walk->levels))
        return true;
    walk->entered_count = level + 1;
    walk->places[level + 1] = (struct map_place){0};
    return false;
}
