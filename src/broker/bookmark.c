#include "broker/bookmark.h"

#include "broker/definitions.h"

struct bookmark *bookmark_new(struct vhost *vhost, uint64_t id, struct slice name,
                              uint64_t since_ms)
{
    struct bookmark *bookmark = memory_alloc(sizeof *bookmark + name.size);
    *bookmark = (struct bookmark){.vhost = vhost, .id = id, .since_ms = since_ms};
    bookmark->name = slice_copy_to(&(uint8_t *){bookmark->bytes}, name);
    key_window_init(&bookmark->window, vhost->broker, id);
    map_put(&vhost->bookmarks, bookmark->name, bookmark);
    return bookmark;
}

void bookmark_free(struct bookmark *bookmark)
{
    key_window_clear(&bookmark->window, false);
    free(bookmark);
}

struct bookmark *bookmark_open(struct vhost *vhost, struct slice name, uint64_t since_ms)
{
    struct bookmark *bookmark = bookmark_find(vhost, name);
    if (bookmark)
        return bookmark;
    bookmark = bookmark_new(vhost, store_new_id(vhost->broker->store), name, since_ms);
    definitions_save_bookmark(bookmark);
    return bookmark;
}

/* The keys go after the time, or a crash in between would bring their events again. */
void bookmark_advance(struct bookmark *bookmark, uint64_t since_ms)
{
    if (since_ms <= bookmark->since_ms)
        return;
    bookmark->since_ms = since_ms;
    definitions_update_bookmark(bookmark);
    key_window_sift(&bookmark->window, since_ms);
}
