#include "broker/key_window.h"

#include "broker/definitions.h"

enum {
    PAGE_KEYS = 128
};

struct key_page {
    struct list link;
    uint64_t id; /* 0 until it has a durable key */
    uint64_t latest_ms;
    uint32_t first;
    uint32_t end;
    struct seen_key keys[PAGE_KEYS];
};

void key_window_init(struct key_window *window, struct broker *broker, uint64_t owner)
{
    *window = (struct key_window){.broker = broker, .owner = owner};
    list_init(&window->pages);
}

XXH128_canonical_t key_digest_of(struct slice key)
{
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits(key.data, key.size));
    return digest;
}

static struct slice digest_of(const struct seen_key *key)
{
    return slice_of(&key->digest, sizeof key->digest);
}

const struct seen_key *key_window_find(const struct key_window *window, XXH128_canonical_t digest)
{
    return map_get(&window->keys, slice_of(&digest, sizeof digest));
}

static void forget_first_key(struct key_window *window, struct key_page *page)
{
    struct seen_key *key = &page->keys[page->first++];
    if (map_get(&window->keys, digest_of(key)) == key)
        map_remove(&window->keys, digest_of(key));
    window->count--;
}

/* It is out of the list. */
static void drop_page(struct key_window *window, struct key_page *page, bool erases)
{
    while (page->first < page->end)
        forget_first_key(window, page);
    if (erases && page->id != 0)
        store_forget(window->broker->store, page->id);
    free(page);
}

void key_window_clear(struct key_window *window, bool erases)
{
    map_free(&window->keys);
    while (!list_is_empty(&window->pages))
        drop_page(window, LIST_POP(&window->pages, struct key_page, link), erases);
}

void key_window_trim(struct key_window *window, uint64_t max_count, uint64_t since_ms)
{
    while (!list_is_empty(&window->pages)) {
        struct key_page *page = LIST_FIRST(&window->pages, struct key_page, link);
        if (window->count <= max_count && page->keys[page->first].seen_ms >= since_ms)
            return;
        forget_first_key(window, page);
        if (page->first == page->end)
            drop_page(window, LIST_POP(&window->pages, struct key_page, link), true);
    }
}

void key_window_sift(struct key_window *window, uint64_t since_ms)
{
    list_for_each(link, &window->pages) {
        struct key_page *page = CONTAINER_OF(link, struct key_page, link);
        if (page->latest_ms < since_ms) {
            list_remove(link);
            drop_page(window, page, true);
        }
    }
}

static struct key_page *add_page(struct key_window *window, uint64_t id)
{
    struct key_page *page = memory_alloc(sizeof *page);
    page->id = id;
    page->latest_ms = page->first = page->end = 0;
    list_append(&window->pages, &page->link);
    return page;
}

static void add_key(struct key_window *window, struct key_page *page, struct seen_key key)
{
    struct seen_key *slot = &page->keys[page->end++];
    *slot = key;
    page->latest_ms = MAX(page->latest_ms, (uint64_t)key.seen_ms);
    if (map_get(&window->keys, digest_of(slot)))
        map_remove(&window->keys, digest_of(slot));
    map_put(&window->keys, digest_of(slot), slot);
    window->count++;
}

static void save_key(struct key_window *window, struct key_page *page, const struct seen_key *key)
{
    struct store *store = window->broker->store;
    if (page->id == 0) {
        page->id = store_new_id(store);
        definitions_save_key_page(window->broker, window->owner, page->id);
    }
    struct buffer bytes = {0};
    put_bytes(&bytes, digest_of(key));
    put_varint(&bytes, key->seen_ms);
    store_amend(store, page->id, buffer_slice(&bytes));
    buffer_free(&bytes);
}

void key_window_add(struct key_window *window, struct seen_key key)
{
    struct key_page *page = CONTAINER_OF(window->pages.previous, struct key_page, link);
    if (list_is_empty(&window->pages) || page->end == PAGE_KEYS)
        page = add_page(window, 0);
    add_key(window, page, key);
    if (key.is_durable)
        save_key(window, page, &key);
}

bool key_window_load(struct key_window *window, uint64_t id, struct reader *keys)
{
    if (keys->left == 0)
        return false;
    struct key_page *page = add_page(window, id);
    while (keys->left > 0 && page->end < PAGE_KEYS) {
        struct seen_key key = {.is_durable = true};
        read_into(keys, &key.digest, sizeof key.digest);
        key.seen_ms = read_varint(keys);
        add_key(window, page, key);
    }
    return reader_is_done(keys);
}
