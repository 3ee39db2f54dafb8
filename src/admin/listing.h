/* An answer that lists things, by RabbitMQ's parameters: name, use_regex, sort, sort_reverse, page,
 * page_size and columns. It first gathers a few bytes for each item into a heap, and writes each
 * out as it is by then. */
#pragma once

#include "admin/api.h"
#include "admin/walk.h"

enum {
    LISTINGS_MAX = 64, /* at a time */
    PAGE_SIZE_MAX = 500,
};

/* Items are in this order unless the query asks for another, and `name` is what it filters by. */
struct label {
    struct slice vhost;
    struct slice name;
};

struct listing;

/* Things that are too many for one turn. */
struct collection {
    walk_level *levels[WALK_DEPTH_MAX];
    struct label (*label)(void *const path[]);
    void (*put)(struct buffer *json, void *const path[]);
    /* NULL for a collection that starts with walk_vhosts: listing_may_see then decides. */
    bool (*is_shown)(const struct login *login, void *const path[]);
    /* Optional: orders the items that have the same label. */
    void (*put_order)(struct buffer *key, void *const path[]);
    /* Instead of `label` and `put`, for a thing that stands for several items: listing_add for
     * each. */
    void (*expand)(struct listing *listing, void *const path[]);
};

/* NULL if the query is wrong, and then the call is answered. */
struct listing *listing_new(struct api_call *call);
/* For things of which there are few. Frees `json`. */
void listing_add(struct listing *listing, struct label label, struct buffer *json);
/* At most twice. The path's first `pin_count` names are the keys of the first levels. */
void listing_add_all(struct listing *listing, const struct api_call *call,
                     const struct collection *collection, size_t pin_count);
/* Frees it in the end. */
void listing_answer(struct listing *listing, struct api_call *call);

/* All of that, for one collection with all of the path's names as pins. */
void listing_answer_with(struct api_call *call, const struct collection *collection);

/* Administrators see into every virtual host. Monitors know of each, and of its totals. */
bool listing_may_see(const struct login *login, const struct vhost *vhost);
bool listing_may_know_of(const struct login *login, const struct vhost *vhost);

/* For an `is_shown` where the route has decided already. */
bool listing_shows_all(const struct login *login, void *const path[]);

/* Counts one more long answer in `admin->listing_count`, or refuses the call at LISTINGS_MAX. */
bool listing_take_slot(struct api_call *call);
