#include "broker/exchange.h"

#include "message/table.h"

const struct exchange_type exchange_type_delayed = {.name = "x-delayed-message"};

static const struct exchange_type *const exchange_types[] = {
    &exchange_type_consistent_hash, &exchange_type_delayed, &exchange_type_direct,
    &exchange_type_fanout,          &exchange_type_headers, &exchange_type_topic,
};

const struct exchange_type *exchange_type_at(size_t index)
{
    return index < COUNT_OF(exchange_types) ? exchange_types[index] : NULL;
}

const struct exchange_type *exchange_type_find(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(exchange_types); i++)
        if (slice_equals(name, slice_of_text(exchange_types[i]->name)))
            return exchange_types[i];
    return NULL;
}

const struct exchange_type *exchange_type_router(const struct exchange_type *type,
                                                 struct slice arguments)
{
    struct field name;
    if (!type->route)
        type = table_find(arguments, SLICE("x-delayed-type"), &name)
                   ? exchange_type_find(name.bytes)
                   : NULL;
    return type && type->route ? type : NULL;
}

struct exchange *exchange_new(struct vhost *vhost, uint64_t id, const struct exchange_type *type,
                              const struct exchange_declaration *declaration)
{
    struct exchange *exchange =
        memory_alloc(sizeof *exchange + declaration->name.size + declaration->arguments.size);
    *exchange = (struct exchange){
        .destination = {.id = id, .is_durable = declaration->is_durable},
        .vhost = vhost,
        .type = type,
        .router = exchange_type_router(type, declaration->arguments),
        .is_auto_delete = declaration->is_auto_delete,
        .is_internal = declaration->is_internal,
    };
    uint8_t *cursor = exchange->bytes;
    exchange->name = slice_copy_to(&cursor, declaration->name);
    exchange->arguments = slice_copy_to(&cursor, declaration->arguments);
    list_init(&exchange->destination.bindings);
    list_init(&exchange->bindings);
    list_init(&exchange->doomed_link);
    return exchange;
}

void exchange_free(struct exchange *exchange)
{
    assert(list_is_empty(&exchange->bindings) && !exchange->index);
    free(exchange);
}

struct binding *binding_new(struct exchange *source, struct destination *destination,
                            struct slice key, struct slice arguments)
{
    struct buffer identity = {0};
    put_le64(&identity, destination->id);
    put_long_string(&identity, key);
    size_t key_end = identity.size;
    table_put_sorted(&identity, arguments);

    struct binding *binding = memory_alloc(sizeof *binding + identity.size);
    *binding = (struct binding){
        .destination = destination,
        .source = source,
        .key = slice_of(binding->identity + key_end - key.size, key.size),
        .arguments = slice_of(binding->identity + key_end, identity.size - key_end),
        .identity_size = identity.size,
    };
    memcpy(binding->identity, identity.data, identity.size);
    buffer_free(&identity);
    return binding;
}

static struct slice identity_of(const struct binding *binding)
{
    return slice_of(binding->identity, binding->identity_size);
}

struct binding *binding_find_equal(const struct binding *binding)
{
    return map_get(&binding->source->bindings_by_identity, identity_of(binding));
}

void binding_attach(struct binding *binding)
{
    struct exchange *source = binding->source;
    map_put(&source->bindings_by_identity, identity_of(binding), binding);
    list_append(&source->bindings, &binding->source_link);
    list_append(&binding->destination->bindings, &binding->destination_link);
    if (source->router->add)
        source->router->add(source, binding);
}

void binding_detach(struct binding *binding)
{
    struct exchange *source = binding->source;
    if (source->router->remove)
        source->router->remove(source, binding);
    list_remove(&binding->destination_link);
    list_remove(&binding->source_link);
    map_remove(&source->bindings_by_identity, identity_of(binding));
    free(binding);
}

void bindings_reach(struct list *bindings, struct routing *routing)
{
    list_for_each(link, bindings)
        routing_reach(routing, CONTAINER_OF(link, struct binding, index_link)->destination);
}
