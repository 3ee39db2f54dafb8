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

const struct exchange_type exchange_type_direct = {
    .name = "direct",
    .heeds_key = true,
    .add = add,
    .remove = remove_binding,
    .route = route,
};
