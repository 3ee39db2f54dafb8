#include "broker/vhost.h"

#include "broker/bookmark.h"
#include "broker/definitions.h"
#include "broker/policy.h"
#include "broker/remnant.h"
#include "broker/rules.h"

static const struct {
    const char *name;
    const struct exchange_type *type;
} standard_exchanges[] = {
    {"amq.direct", &exchange_type_direct},   {"amq.fanout", &exchange_type_fanout},
    {"amq.headers", &exchange_type_headers}, {"amq.match", &exchange_type_headers},
    {"amq.topic", &exchange_type_topic},
};

const struct vhost_traits vhost_usual_traits = {.default_queue_type = SLICE_INIT("classic"),
                                                .limits = {UNLIMITED, UNLIMITED}};

struct vhost *vhost_find(const struct broker *broker, struct slice name)
{
    return map_get(&broker->vhosts, name);
}

struct vhost *vhost_new_hidden(struct broker *broker, uint64_t id, struct slice name)
{
    struct vhost *vhost = memory_alloc(sizeof *vhost + name.size);
    *vhost = (struct vhost){.broker = broker, .id = id};
    vhost->name = slice_copy_to(&(uint8_t *){vhost->bytes}, name);
    list_init(&vhost->remnants);
    list_init(&vhost->policies);
    vhost->traits = vhost_usual_traits;
    return vhost;
}

struct vhost *vhost_new(struct broker *broker, uint64_t id, struct slice name)
{
    struct vhost *vhost = vhost_new_hidden(broker, id, name);
    map_put(&broker->vhosts, vhost->name, vhost);
    return vhost;
}

/* The texts may be its own. */
void vhost_set_traits(struct vhost *vhost, const struct vhost_traits *traits)
{
    uint8_t *earlier = vhost->traits_bytes;
    uint8_t *cursor = vhost->traits_bytes = memory_alloc(
        traits->description.size + traits->tags.size + traits->default_queue_type.size);
    vhost->traits = *traits;
    vhost->traits.description = slice_copy_to(&cursor, traits->description);
    vhost->traits.tags = slice_copy_to(&cursor, traits->tags);
    vhost->traits.default_queue_type = slice_copy_to(&cursor, traits->default_queue_type);
    free(earlier);
}

struct vhost *vhost_declare(struct broker *broker, struct slice name)
{
    struct vhost *vhost = vhost_find(broker, name);
    if (vhost)
        return vhost;
    store_group_begin(broker->store, 0);
    vhost = vhost_new(broker, store_new_id(broker->store), name);
    definitions_save_vhost(vhost);
    for (size_t i = 0; i < COUNT_OF(standard_exchanges); i++) {
        struct exchange_declaration declaration = {
            .name = slice_of_text(standard_exchanges[i].name),
            .is_durable = true,
        };
        definitions_save_exchange(vhost_add_exchange(vhost, store_new_id(broker->store),
                                                     standard_exchanges[i].type, &declaration));
    }
    store_group_end(broker->store);
    return vhost;
}

void vhost_configure(struct broker *broker, struct slice name)
{
    vhost_declare(broker, name)->is_configured = true;
}

static void free_queue(struct queue *queue)
{
    queue_close(queue);
    queue_unref(queue);
}

static void free_exchange(struct exchange *exchange)
{
    if (exchange->waiting_room)
        free_queue(exchange->waiting_room);
    exchange_free(exchange);
}

void vhost_free(struct vhost *vhost)
{
    map_for_each(struct exchange, exchange, &vhost->exchanges)
        list_for_each(link, &exchange->bindings)
            binding_detach(CONTAINER_OF(link, struct binding, source_link));
    map_for_each(struct exchange, exchange, &vhost->exchanges)
        free_exchange(exchange);
    map_for_each(struct queue, queue, &vhost->queues)
        free_queue(queue);
    map_for_each(struct bookmark, bookmark, &vhost->bookmarks)
        bookmark_free(bookmark);
    map_free(&vhost->bookmarks);
    list_for_each(link, &vhost->remnants)
        free_queue(CONTAINER_OF(link, struct queue, owner_link));
    policies_free(vhost);
    map_free(&vhost->exchanges);
    map_free(&vhost->queues);
    free(vhost->traits_bytes);
    free(vhost);
}

static void count(struct vhost *vhost, struct slice arguments)
{
    vhost->broker->definition_count++;
    vhost->broker->argument_bytes += arguments.size;
}

static struct queue *add_nameless_queue(struct vhost *vhost, uint64_t id,
                                        const struct queue_declaration *declaration)
{
    struct queue *queue = queue_new(vhost, id, declaration);
    count(vhost, queue->arguments);
    rules_update(queue);
    queue_load_stored(queue);
    return queue;
}

struct queue *vhost_add_queue(struct vhost *vhost, uint64_t id,
                              const struct queue_declaration *declaration)
{
    struct queue *queue = add_nameless_queue(vhost, id, declaration);
    map_put(&vhost->queues, queue->name, queue);
    return queue;
}

struct queue *vhost_add_remnant(struct vhost *vhost, uint64_t id,
                                const struct queue_declaration *declaration, uint64_t deleted_ms)
{
    struct queue *queue = add_nameless_queue(vhost, id, declaration);
    remnant_begin(queue, deleted_ms);
    return queue;
}

struct exchange *vhost_add_exchange(struct vhost *vhost, uint64_t id,
                                    const struct exchange_type *type,
                                    const struct exchange_declaration *declaration)
{
    struct exchange *exchange = exchange_new(vhost, id, type, declaration);
    map_put(&vhost->exchanges, exchange->name, exchange);
    count(vhost, exchange->arguments);
    vhost_update_exchange(vhost, exchange);
    if (exchange->router != type) {
        exchange->waiting_room =
            queue_new(vhost, id,
                      &(struct queue_declaration){.name = exchange->name,
                                                  .is_durable = declaration->is_durable});
        exchange->waiting_room->keeps_transient = true; /* since its queues may */
        rules_of(exchange->waiting_room)->exchange = exchange;
    }
    return exchange;
}

void vhost_update_exchange(const struct vhost *vhost, struct exchange *exchange)
{
    struct term_sources sources =
        policies_sources(vhost, ARGUMENTS_OF_EXCHANGE, exchange->name, exchange->arguments);
    exchange->alternate = terms_alternate_exchange(&sources);
}

void vhost_add_binding(struct vhost *vhost, struct binding *binding)
{
    binding_attach(binding);
    count(vhost, binding->arguments);
}

/* A list of exchanges stands in for recursion, since a client chooses how long the chain is. */
struct removal {
    struct vhost *vhost;
    struct list doomed;
};

static void removal_begin(struct removal *removal, struct vhost *vhost)
{
    removal->vhost = vhost;
    list_init(&removal->doomed);
    store_group_begin(vhost->broker->store, 0);
}

static void forget(struct removal *removal, uint64_t id, bool is_durable, struct slice arguments)
{
    removal->vhost->broker->argument_bytes -= arguments.size;
    removal->vhost->broker->definition_count--;
    if (is_durable)
        definitions_erase(removal->vhost->broker, id);
}

static void unbind(struct removal *removal, struct binding *binding)
{
    struct exchange *source = binding->source;
    forget(removal, binding->id, binding->id != 0, binding->arguments);
    binding_detach(binding);
    if (source->is_auto_delete && list_is_empty(&source->bindings) &&
        !list_is_linked(&source->doomed_link) && !removal->vhost->broker->is_stopping)
        list_append(&removal->doomed, &source->doomed_link);
}

static void unbind_destination(struct removal *removal, struct destination *destination)
{
    list_for_each(link, &destination->bindings)
        unbind(removal, CONTAINER_OF(link, struct binding, destination_link));
}

static void removal_end(struct removal *removal)
{
    while (!list_is_empty(&removal->doomed)) {
        /* It stays on the list meanwhile, so that losing its bindings doesn't doom it again. */
        struct exchange *exchange = LIST_FIRST(&removal->doomed, struct exchange, doomed_link);
        list_for_each(link, &exchange->bindings)
            unbind(removal, CONTAINER_OF(link, struct binding, source_link));
        unbind_destination(removal, &exchange->destination);
        list_pop(&removal->doomed);
        if (exchange->waiting_room)
            rules_erase(exchange->waiting_room->rules);
        forget(removal, exchange->destination.id, exchange->destination.is_durable,
               exchange->arguments);
        map_remove(&removal->vhost->exchanges, exchange->name);
        free_exchange(exchange);
    }
    store_group_end(removal->vhost->broker->store);
}

static void erase_queue(struct removal *removal, struct queue *queue)
{
    if (queue->stream)
        stream_erase_groups(queue->stream);
    if (queue->rules)
        rules_erase(queue->rules);
    queue_close(queue);
    forget(removal, queue->destination.id, queue->destination.is_durable, queue->arguments);
    queue_unref(queue);
}

void vhost_remove_queue(struct vhost *vhost, struct queue *queue)
{
    struct removal removal;
    removal_begin(&removal, vhost);
    map_remove(&vhost->queues, queue->name);
    vhost->recent_queue = NULL;
    unbind_destination(&removal, &queue->destination);
    if (remnant_is_needed(queue)) {
        remnant_begin(queue, vhost->broker->clock->wall_ms);
        if (queue->destination.is_durable)
            definitions_save_queue(queue);
    } else {
        erase_queue(&removal, queue);
    }
    removal_end(&removal);
}

void vhost_remove_remnant(struct vhost *vhost, struct queue *queue)
{
    struct removal removal;
    removal_begin(&removal, vhost);
    erase_queue(&removal, queue);
    removal_end(&removal);
}

void vhost_remove_exchange(struct vhost *vhost, struct exchange *exchange)
{
    struct removal removal;
    removal_begin(&removal, vhost);
    list_append(&removal.doomed, &exchange->doomed_link);
    removal_end(&removal);
}

void vhost_remove_binding(struct vhost *vhost, struct binding *binding)
{
    struct removal removal;
    removal_begin(&removal, vhost);
    unbind(&removal, binding);
    removal_end(&removal);
}
