/* How far a source outside the broker has been taken in: all that it has from before some time, and
 * the things since then whose keys are in a window.
 *
 * Changes are logged like settlements. The log keeps its order, so after a crash a bookmark is
 * never ahead of the messages that were published before it moved. */
#pragma once

#include "broker/key_window.h"
#include "broker/vhost.h"

struct bookmark {
    struct vhost *vhost;
    uint64_t id;
    struct slice name;
    uint64_t since_ms; /* by the source's clock */
    struct key_window window;
    uint8_t bytes[];
};

static inline struct bookmark *bookmark_find(const struct vhost *vhost, struct slice name)
{
    return map_get(&vhost->bookmarks, name);
}

/* Only puts it into memory. The virtual host owns it. */
struct bookmark *bookmark_new(struct vhost *vhost, uint64_t id, struct slice name,
                              uint64_t since_ms);
void bookmark_free(struct bookmark *bookmark);

/* Unless it exists, makes one that starts at `since_ms`. */
struct bookmark *bookmark_open(struct vhost *vhost, struct slice name, uint64_t since_ms);
/* Never moves it back. */
void bookmark_advance(struct bookmark *bookmark, uint64_t since_ms);
