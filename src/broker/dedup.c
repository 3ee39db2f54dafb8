#include "broker/dedup.h"

#include <xxhash.h>

#include "broker/definitions.h"
#include "message/properties.h"

enum {
    PAGE_KEYS = 128
};

struct seen_key {
    XXH128_canonical_t digest;
    uint64_t seen_ms : 63;
    uint64_t is_durable : 1;
};

/* Stored as one definition, so that keys cost little there and go in batches. */
struct key_page {
    struct list link;
    uint64_t id; /* 0 until it has a durable key */
    uint32_t first;
    uint32_t end;
    struct seen_key keys[PAGE_KEYS];
};

struct dedup {
    struct list pages; /* the oldest first */
    struct map keys;   /* by digest */
    uint64_t count;
    log_position position; /* covers the messages of all of them */
    bool has_next;
    struct seen_key next; /* of the message that is being admitted */
};

static struct dedup *dedup_of(struct rules *rules)
{
    if (!rules->dedup) {
        rules->dedup = memory_zalloc(sizeof *rules->dedup);
        list_init(&rules->dedup->pages);
    }
    return rules->dedup;
}

static struct slice digest_of(const struct seen_key *key)
{
    return slice_of(&key->digest, sizeof key->digest);
}

/* As text, so that the number 7 from AMQP and "7" from STOMP are one key. */
static bool find_digest(const struct queue_terms *terms, const struct message *message,
                        XXH128_canonical_t *digest)
{
    struct slice properties = message_properties(message);
    struct slice name =
        terms->dedup_header.data ? terms->dedup_header : SLICE("x-deduplication-header");
    struct buffer text = {0};
    struct slice key = {0};
    struct field field;
    if (!properties_find_header(properties, name, &field)) {
        key =
            terms->dedup_header.data ? SLICE("") : properties_get(properties, PROPERTY_MESSAGE_ID);
    } else if (field.kind == FIELD_INTEGER) {
        field_describe(&text, field);
        key = buffer_slice(&text);
    } else {
        key = field.bytes;
    }
    XXH128_canonicalFromHash(digest, XXH3_128bits(key.data, key.size));
    buffer_free(&text);
    return key.size > 0;
}

static void drop_first_page(struct rules *rules, bool erases)
{
    struct key_page *page = LIST_POP(&rules->dedup->pages, struct key_page, link);
    if (erases && page->id != 0)
        store_forget(rules->queue->broker->store, page->id);
    free(page);
}

void dedup_evict(struct rules *rules)
{
    struct dedup *dedup = rules->dedup;
    uint64_t wall_ms = rules->queue->broker->clock->wall_ms;
    while (dedup && !list_is_empty(&dedup->pages)) {
        struct key_page *page = LIST_FIRST(&dedup->pages, struct key_page, link);
        struct seen_key *key = &page->keys[page->first];
        if (dedup->count <= rules->terms.dedup_size &&
            wall_ms - MIN(wall_ms, (uint64_t)key->seen_ms) < rules->terms.dedup_ttl_ms)
            return;
        if (map_get(&dedup->keys, digest_of(key)) == key)
            map_remove(&dedup->keys, digest_of(key));
        dedup->count--;
        if (++page->first == page->end)
            drop_first_page(rules, true);
    }
}

/* A dead letter may well come back to a queue that has had it, by way of a retry queue. */
bool dedup_has_seen(struct rules *rules, struct intake *intake)
{
    if (rules->terms.dedup_size == 0)
        return false;
    struct dedup *dedup = dedup_of(rules);
    const struct message *message = intake->message;
    dedup->has_next = !intake->is_return && !message->has_died &&
                      find_digest(&rules->terms, message, &dedup->next.digest);
    if (!dedup->has_next)
        return false;
    dedup_evict(rules);
    dedup->next.seen_ms = rules->queue->broker->clock->wall_ms;
    dedup->next.is_durable = queue_kind_for(rules->queue, message) == LANE_KIND_DURABLE;
    const struct seen_key *seen = map_get(&dedup->keys, digest_of(&dedup->next));
    /* An original that a restart would lose can't stand for one that must outlast it. */
    if (!seen || seen->is_durable < dedup->next.is_durable) {
        intake->needs_group |= dedup->next.is_durable;
        return false;
    }
    intake->publication->position = MAX(intake->publication->position, dedup->position);
    return true;
}

static struct key_page *add_page(struct dedup *dedup, uint64_t id)
{
    struct key_page *page = memory_alloc(sizeof *page);
    page->id = id;
    page->first = page->end = 0;
    list_append(&dedup->pages, &page->link);
    return page;
}

static void add_key(struct dedup *dedup, struct key_page *page, struct seen_key key)
{
    struct seen_key *slot = &page->keys[page->end++];
    *slot = key;
    if (map_get(&dedup->keys, digest_of(slot)))
        map_remove(&dedup->keys, digest_of(slot));
    map_put(&dedup->keys, digest_of(slot), slot);
    dedup->count++;
}

static void save_key(struct queue *queue, struct key_page *page, const struct seen_key *key)
{
    if (page->id == 0) {
        page->id = store_new_id(queue->broker->store);
        definitions_save_key_page(queue, page->id);
    }
    struct buffer bytes = {0};
    put_bytes(&bytes, digest_of(key));
    put_varint(&bytes, key->seen_ms);
    store_amend(queue->broker->store, page->id, buffer_slice(&bytes));
    buffer_free(&bytes);
}

void dedup_remember(struct rules *rules, const struct intake *intake, log_position position)
{
    struct dedup *dedup = rules->dedup;
    if (rules->terms.dedup_size == 0 || !dedup->has_next)
        return;
    struct key_page *page = CONTAINER_OF(dedup->pages.previous, struct key_page, link);
    if (list_is_empty(&dedup->pages) || page->end == PAGE_KEYS)
        page = add_page(dedup, 0);
    add_key(dedup, page, dedup->next);
    if (dedup->next.is_durable) {
        assert(intake->needs_group);
        save_key(rules->queue, page, &dedup->next);
        dedup->position = position;
    }
    dedup_evict(rules);
}

bool dedup_load(struct rules *rules, uint64_t id, struct reader *keys)
{
    if (keys->left == 0)
        return false;
    struct dedup *dedup = dedup_of(rules);
    struct key_page *page = add_page(dedup, id);
    while (keys->left > 0 && page->end < PAGE_KEYS) {
        struct seen_key key = {.is_durable = true};
        read_into(keys, &key.digest, sizeof key.digest);
        key.seen_ms = read_varint(keys);
        add_key(dedup, page, key);
    }
    return reader_is_done(keys);
}

static void drop_all(struct rules *rules, bool erases)
{
    if (!rules->dedup)
        return;
    while (!list_is_empty(&rules->dedup->pages))
        drop_first_page(rules, erases);
    map_free(&rules->dedup->keys);
    free(rules->dedup);
    rules->dedup = NULL;
}

void dedup_erase(struct rules *rules)
{
    drop_all(rules, true);
}

void dedup_free(struct rules *rules)
{
    drop_all(rules, false);
}
