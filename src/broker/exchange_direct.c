/* A binding matches if its key is the routing key. The index is a map of buckets by key. */
#include "broker/exchange.h"

struct key_bucket {
    struct list bindings;
    uint8_t key[];
};

static void add(struct exchange *exchange, struct binding *binding)
{
    if (!exchange->index)
        exchange->index = memory_zalloc(sizeof(struct map));
    struct key_bucket *bucket = map_get(exchange->index, binding->key);
    if (!bucket) {
        bucket = memory_alloc(sizeof *bucket + binding->key.size);
        list_init(&bucket->bindings);
        map_put(exchange->index, slice_copy_to(&(uint8_t *){bucket->key}, binding->key), bucket);
    }
    list_append(&bucket->bindings, &binding->index_link);
    binding->index_node = bucket;
}

static void remove_binding(struct exchange *exchange, struct binding *binding)
{
    struct map *buckets = exchange->index;
    struct key_bucket *bucket = binding->index_node;
    list_remove(&binding->index_link);
    if (!list_is_empty(&bucket->bindings))
        return;
    map_remove(buckets, binding->key);
    free(bucket);
    if (buckets->count == 0) {
        free(buckets);
        exchange->index = NULL;
    }
}

static void route(struct exchange *exchange, const struct message *message, struct slice key,
                  struct routing *routing)
{
    (void)message;
    struct key_bucket *bucket = exchange->index ? map_get(exchange->index, key) : NULL;
    if (bucket)
        bindings_reach(&bucket->bindings, routing);
}

static const char *hint_at(struct slice wanted, struct slice key)
{
    struct slice blanks = SLICE(" \t\r\n");
    if (wanted.size == key.size &&
        strncasecmp((const char *)wanted.data, (const char *)key.data, key.size) == 0)
        return "; upper and lower case differ";
    if (slice_equals(slice_trim(wanted, blanks), slice_trim(key, blanks)))
        return "; one has a blank at an end";
    if (slice_has_byte(wanted, '*') || slice_has_byte(wanted, '#'))
        return "; * and # are wildcards only in a topic exchange";
    return "";
}

static bool explain(const struct binding *binding, struct inquiry *inquiry)
{
    bool matches = slice_equals(binding->key, inquiry->key);
    if (matches)
        buffer_printf(&inquiry->words, "the key is '%.*s'", SLICE_ARGS(binding->key));
    else
        buffer_printf(&inquiry->words, "the key must be exactly '%.*s', and is '%.*s'%s",
                      SLICE_ARGS(binding->key), SLICE_ARGS(inquiry->key),
                      hint_at(binding->key, inquiry->key));
    return matches;
}

const struct exchange_type exchange_type_direct = {
    .name = "direct",
    .heeds_key = true,
    .add = add,
    .remove = remove_binding,
    .route = route,
    .explain = explain,
};
