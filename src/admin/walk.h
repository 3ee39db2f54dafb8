/* Going through maps within maps over several turns, while they change. What is there all along is
 * visited once. */
#pragma once

#include "admin/admin.h"

enum {
    WALK_DEPTH_MAX = 4
};

/* A map of the thing that the level above led to. The first level is given the `struct admin`. */
typedef const struct map *walk_level(const void *parent);

/* The first level of most. */
walk_level walk_vhosts;

struct walk {
    walk_level *const *levels; /* WALK_DEPTH_MAX of them, or fewer and then NULL */
    struct map_place places[WALK_DEPTH_MAX];
    size_t pinned_count;
    size_t entered_count;
    bool is_over;
};

/* The first levels go only to the entries with the keys `pins`. Some level must be left. */
struct walk walk_begin(const struct admin *admin, walk_level *const *levels,
                       const struct slice *pins, size_t pin_count);
size_t walk_depth(walk_level *const *levels);
/* One step. Returns whether it has led to an item: then `path` has a thing for each level. */
bool walk_step(struct walk *walk, const struct admin *admin, void *path[WALK_DEPTH_MAX]);
/* Follows `count` places, and returns how many of them still have their things. */
size_t walk_follow(const struct admin *admin, walk_level *const *levels,
                   const struct map_place *places, size_t count, void *path[WALK_DEPTH_MAX]);
