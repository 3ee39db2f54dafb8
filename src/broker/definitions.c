#include "broker/definitions.h"

#include <inttypes.h>

#include "broker/arguments.h"
#include "broker/bookmark.h"
#include "broker/dedup.h"
#include "broker/delays.h"
#include "broker/loading.h"
#include "broker/policy.h"
#include "broker/refusal.h"
#include "broker/registry_format.h"

enum {
    FLAG_AUTO_DELETE = 1,
    FLAG_INTERNAL = 2, /* of an exchange */
    FLAG_REMNANT = 2,  /* of a queue */
    FLAG_OPERATOR = 1, /* of a policy */
};

bool definitions_check_room(const struct broker *broker, struct slice arguments,
                            struct error *error)
{
    if (!store_has_room_for_definitions(broker->store))
        return error_set_code(
            error, REFUSED_PRECONDITION,
            "the disk is full, and takes no more queues, exchanges, bindings or groups");
    if (arguments.size > 0 && broker->argument_bytes + arguments.size > ARGUMENTS_MAX_BYTES)
        return error_set_code(
            error, REFUSED_PRECONDITION,
            "the limit of %d bytes for the arguments of all queues, exchanges and "
            "bindings is reached",
            ARGUMENTS_MAX_BYTES);
    return broker->definition_count < DEFINITIONS_MAX ||
           error_set_code(error, REFUSED_PRECONDITION,
                          "the limit of %d queues, exchanges, bindings and groups is reached",
                          DEFINITIONS_MAX);
}

void definitions_save(struct broker *broker, uint64_t id, enum definition_kind kind,
                      struct buffer *fields)
{
    broker->definitions_position =
        store_define(broker->store, &(struct stored_definition){id, kind, buffer_slice(fields)});
    buffer_free(fields);
}

static void update(struct broker *broker, uint64_t id, enum definition_kind kind,
                   struct buffer *fields)
{
    store_update(broker->store, &(struct stored_definition){id, kind, buffer_slice(fields)});
    buffer_free(fields);
}

void definitions_save_vhost(const struct vhost *vhost)
{
    struct buffer fields = {0};
    put_var_string(&fields, vhost->name);
    definitions_save(vhost->broker, vhost->id, DEFINITION_VHOST, &fields);
}

void definitions_save_exchange(const struct exchange *exchange)
{
    struct buffer fields = {0};
    put_varint(&fields, exchange->vhost->id);
    put_varint(&fields, (exchange->is_auto_delete ? FLAG_AUTO_DELETE : 0) |
                            (exchange->is_internal ? FLAG_INTERNAL : 0));
    put_var_string(&fields, exchange->name);
    put_var_string(&fields, slice_of_text(exchange->type->name));
    put_var_string(&fields, exchange->arguments);
    definitions_save(exchange->vhost->broker, exchange->destination.id, DEFINITION_EXCHANGE,
                     &fields);
}

void definitions_save_queue(const struct queue *queue)
{
    struct buffer fields = {0};
    put_varint(&fields, queue->vhost->id);
    put_varint(&fields, (queue->is_auto_delete ? FLAG_AUTO_DELETE : 0) |
                            (queue->is_deleted ? FLAG_REMNANT : 0));
    put_var_string(&fields, queue->name);
    put_var_string(&fields, queue->arguments);
    if (queue->is_deleted)
        put_varint(&fields, queue->rules->deleted_ms);
    definitions_save(queue->broker, queue->destination.id, DEFINITION_QUEUE, &fields);
}

void definitions_save_binding(const struct binding *binding)
{
    struct buffer fields = {0};
    put_varint(&fields, binding->source->destination.id);
    put_varint(&fields, binding->destination->id);
    put_var_string(&fields, binding->key);
    put_var_string(&fields, binding->arguments);
    definitions_save(binding->source->vhost->broker, binding->id, DEFINITION_BINDING, &fields);
}

static void put_progress(struct buffer *fields, const struct cursor *group,
                         const struct range_set *settled)
{
    put_varint(fields, group->state.since_ms);
    put_varint(fields, group->state.delivered_below);
    range_set_put(fields, settled);
}

static void put_group(struct buffer *fields, const struct cursor *group)
{
    put_varint(fields, group->stream->queue->destination.id);
    put_var_string(fields, group->name);
    put_progress(fields, group, &group->state.settled);
}

void definitions_save_group(const struct cursor *group)
{
    struct buffer fields = {0};
    put_group(&fields, group);
    definitions_save(group->queue->broker, group->id, DEFINITION_GROUP, &fields);
}

/* Selectors can leave a hole for every message, so it logs the change until those outweigh it. */
void definitions_update_group(struct cursor *group)
{
    struct store *store = group->queue->broker->store;
    struct buffer fields = {0};
    put_progress(&fields, group, &group->unsaved);
    if (fields.size <= group->amendment_room) {
        store_amend(store, group->id, buffer_slice(&fields));
        group->amendment_room -= fields.size;
    } else {
        fields.size = 0;
        put_group(&fields, group);
        group->amendment_room = fields.size;
        update(group->queue->broker, group->id, DEFINITION_GROUP, &fields);
    }
    buffer_free(&fields);
}

void definitions_save_policy(const struct vhost *vhost, const struct policy *policy)
{
    const struct policy_declaration *declared = &policy->declared;
    struct buffer fields = {0};
    put_varint(&fields, vhost->id);
    put_varint(&fields, declared->is_operator ? FLAG_OPERATOR : 0);
    put_varint(&fields, (uint64_t)declared->priority);
    put_var_string(&fields, declared->name);
    put_var_string(&fields, declared->pattern);
    put_var_string(&fields, declared->apply_to);
    put_var_string(&fields, declared->definition);
    definitions_save(vhost->broker, policy->id, DEFINITION_POLICY, &fields);
}

void definitions_save_bucket(const struct queue *queue, const struct bucket *bucket)
{
    struct buffer fields = {0};
    put_varint(&fields, queue->destination.id);
    put_varint(&fields, bucket->level);
    put_varint(&fields, bucket->start_ms);
    update(queue->broker, bucket->id, DEFINITION_BUCKET, &fields);
}

void definitions_save_key_page(struct broker *broker, uint64_t owner, uint64_t id)
{
    struct buffer fields = {0};
    put_varint(&fields, owner);
    update(broker, id, DEFINITION_KEY_PAGE, &fields);
}

static struct buffer fields_of_bookmark(const struct bookmark *bookmark)
{
    struct buffer fields = {0};
    put_varint(&fields, bookmark->vhost->id);
    put_var_string(&fields, bookmark->name);
    put_varint(&fields, bookmark->since_ms);
    return fields;
}

void definitions_save_bookmark(const struct bookmark *bookmark)
{
    struct buffer fields = fields_of_bookmark(bookmark);
    definitions_save(bookmark->vhost->broker, bookmark->id, DEFINITION_BOOKMARK, &fields);
}

void definitions_update_bookmark(const struct bookmark *bookmark)
{
    struct buffer fields = fields_of_bookmark(bookmark);
    update(bookmark->vhost->broker, bookmark->id, DEFINITION_BOOKMARK, &fields);
}

void definitions_erase(struct broker *broker, uint64_t id)
{
    broker->definitions_position = store_undefine(broker->store, id);
}

static struct slice read_table(struct reader *fields)
{
    struct slice table = read_var_string(fields);
    struct error error;
    if (table_validate(table, &error))
        return table;
    reader_fail(fields);
    return SLICE("");
}

static void note_destination(struct loading *loading, struct destination *destination)
{
    map_put(&loading->destinations, map_key_of_id(&destination->id), destination);
}

static bool load_vhost(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct slice name = read_var_string(fields);
    if (!reader_is_done(fields) || vhost_find(loading->broker, name))
        return false;
    struct vhost *vhost = vhost_new(loading->broker, id, name);
    map_put(&loading->vhosts, map_key_of_id(&vhost->id), vhost);
    return true;
}

static bool load_exchange(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct vhost *vhost = read_reference(fields, &loading->vhosts);
    uint64_t flags = read_varint(fields);
    struct exchange_declaration declaration = {
        .is_durable = true,
        .is_auto_delete = flags & FLAG_AUTO_DELETE,
        .is_internal = flags & FLAG_INTERNAL,
    };
    declaration.name = read_var_string(fields);
    const struct exchange_type *type = exchange_type_find(read_var_string(fields));
    declaration.arguments = read_table(fields);
    if (!vhost || !type || !exchange_type_router(type, declaration.arguments) ||
        flags > (FLAG_AUTO_DELETE | FLAG_INTERNAL) || !reader_is_done(fields) ||
        map_get(&vhost->exchanges, declaration.name))
        return false;
    note_destination(loading, &vhost_add_exchange(vhost, id, type, &declaration)->destination);
    return true;
}

static bool load_queue(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct vhost *vhost = read_reference(fields, &loading->vhosts);
    uint64_t flags = read_varint(fields);
    struct queue_declaration declaration = {
        .is_durable = true,
        .is_auto_delete = flags & FLAG_AUTO_DELETE,
    };
    declaration.name = read_var_string(fields);
    declaration.arguments = read_table(fields);
    uint64_t deleted_ms = flags & FLAG_REMNANT ? read_varint(fields) : 0;
    if (!vhost || flags > (FLAG_AUTO_DELETE | FLAG_REMNANT) || !reader_is_done(fields))
        return false;
    if (flags & FLAG_REMNANT)
        return vhost_add_remnant(vhost, id, &declaration, deleted_ms);
    if (map_get(&vhost->queues, declaration.name))
        return false;
    struct queue *queue = vhost_add_queue(vhost, id, &declaration);
    if (arguments_queue_scope(queue->arguments) == ARGUMENTS_OF_STREAM)
        stream_attach(queue);
    note_destination(loading, &queue->destination);
    return true;
}

static bool load_binding(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct destination *source = read_reference(fields, &loading->destinations);
    struct destination *destination = read_reference(fields, &loading->destinations);
    struct slice key = read_var_string(fields);
    struct slice arguments = read_table(fields);
    if (!source || source->is_queue || !destination || !reader_is_done(fields))
        return false;
    struct binding *binding = binding_new(exchange_of(source), destination, key, arguments);
    const struct exchange_type *router = binding->source->router;
    struct error error;
    if (binding_find_equal(binding) ||
        (router->check_binding && !router->check_binding(binding, &error))) {
        free(binding);
        return false;
    }
    binding->id = id;
    vhost_add_binding(binding->source->vhost, binding);
    return true;
}

static bool load_group(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct destination *owner = read_reference(fields, &loading->destinations);
    struct stream *stream = owner && owner->is_queue ? queue_of(owner)->stream : NULL;
    struct slice name = read_var_string(fields);
    struct cursor_state state = {0};
    do {
        state.since_ms = read_varint(fields);
        state.delivered_below = read_varint(fields);
        range_set_read(fields, &state.settled);
    } while (fields->left > 0);
    if (!stream || name.size == 0 || !reader_is_done(fields) || map_get(&stream->groups, name)) {
        range_set_free(&state.settled);
        return false;
    }
    /* After a crash, the store says that anything may have been delivered. */
    state.delivered_below =
        MAX(state.delivered_below, store_lane_contents(stream->lane).delivered_below);
    cursor_new(stream, id, name, state);
    return true;
}

static bool load_policy(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct vhost *vhost = read_reference(fields, &loading->vhosts);
    uint64_t flags = read_varint(fields);
    struct policy_declaration declaration = {.is_operator = flags & FLAG_OPERATOR};
    declaration.priority = (int64_t)read_varint(fields);
    declaration.name = read_var_string(fields);
    declaration.pattern = read_var_string(fields);
    declaration.apply_to = read_var_string(fields);
    declaration.definition = read_table(fields);
    struct error error;
    return vhost && flags <= FLAG_OPERATOR && reader_is_done(fields) &&
           policy_add(vhost, id, &declaration, &error);
}

/* The queue, or the waiting room of the exchange. NULL if there is none. */
static struct queue *read_keeper(struct loading *loading, struct reader *fields)
{
    struct destination *owner = read_reference(fields, &loading->destinations);
    if (!owner)
        return NULL;
    return owner->is_queue ? queue_of(owner) : exchange_of(owner)->waiting_room;
}

static bool load_bucket(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct queue *queue = read_keeper(loading, fields);
    uint64_t level = read_varint(fields);
    uint64_t start_ms = read_varint(fields);
    return queue && reader_is_done(fields) && delays_load(rules_of(queue), id, level, start_ms);
}

static bool load_key_page(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct reader ahead = *fields;
    struct bookmark *bookmark = read_reference(&ahead, &loading->bookmarks);
    if (bookmark)
        return key_window_load(&bookmark->window, id, &ahead);
    struct queue *queue = read_keeper(loading, fields);
    return queue && dedup_load(rules_of(queue), id, fields);
}

static bool load_bookmark(struct loading *loading, uint64_t id, struct reader *fields)
{
    struct vhost *vhost = read_reference(fields, &loading->vhosts);
    struct slice name = read_var_string(fields);
    uint64_t since_ms = read_varint(fields);
    if (!vhost || !reader_is_done(fields) || bookmark_find(vhost, name))
        return false;
    struct bookmark *bookmark = bookmark_new(vhost, id, name, since_ms);
    map_put(&loading->bookmarks, map_key_of_id(&bookmark->id), bookmark);
    return true;
}

static bool (*const loaders[])(struct loading *loading, uint64_t id, struct reader *fields) = {
    [DEFINITION_VHOST] = load_vhost,
    [DEFINITION_EXCHANGE] = load_exchange,
    [DEFINITION_QUEUE] = load_queue,
    [DEFINITION_BINDING] = load_binding,
    [DEFINITION_GROUP] = load_group,
    [DEFINITION_POLICY] = load_policy,
    [DEFINITION_BUCKET] = load_bucket,
    [DEFINITION_KEY_PAGE] = load_key_page,
    [DEFINITION_BOOKMARK] = load_bookmark,
    [DEFINITION_USER] = registry_load_user,
    [DEFINITION_PERMISSION] = registry_load_permission,
    [DEFINITION_TOPIC_PERMISSION] = registry_load_topic_permission,
    [DEFINITION_VHOST_TRAITS] = registry_load_traits,
    [DEFINITION_DELETED_VHOST] = registry_load_deleted_vhost,
    [DEFINITION_PARAMETER] = registry_load_parameter,
};

static bool load(struct loading *loading, const struct stored_definition *definition,
                 struct error *error)
{
    struct reader fields = reader_of(definition->bytes);
    bool is_known = definition->kind < COUNT_OF(loaders) && loaders[definition->kind];
    return (is_known && loaders[definition->kind](loading, definition->id, &fields)) ||
           error_set(error,
                     "this release can't read stored definition %" PRIu64 ", of kind %" PRIu64
                     "; run a newer StoatMQ",
                     definition->id, definition->kind);
}

bool definitions_load(struct broker *broker, struct error *error)
{
    struct loading loading = {.broker = broker};
    struct stored_definitions definitions = {0};
    store_list_definitions(broker->store, &definitions);
    bool ok = true;
    for (size_t i = 0; ok && i < stored_definitions_count(&definitions); i++)
        ok = load(&loading, stored_definitions_at(&definitions, i), error);
    stored_definitions_free(&definitions);
    map_for_each(struct vhost, vhost, &broker->vhosts)
        if (ok && !list_is_empty(&vhost->policies))
            policies_apply(vhost);
    map_free(&loading.vhosts);
    map_free(&loading.destinations);
    map_free(&loading.bookmarks);
    map_free(&loading.accounts);
    return ok;
}
