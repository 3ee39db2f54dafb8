#include "maintenance/mend.h"

#include <inttypes.h>
#include <stdlib.h>

#include "maintenance/stored.h"
#include "message/table.h"

#define RECOVERED_NAME "recovered-%" PRIu64

enum {
    FIRST_VHOST_ID = 1
};

/* A virtual host is made with these, under the ids that follow its own. */
static const struct {
    const char *name;
    const char *type;
} standard_exchanges[] = {
    {"amq.direct", "direct"}, {"amq.fanout", "fanout"}, {"amq.headers", "headers"},
    {"amq.match", "headers"}, {"amq.topic", "topic"},
};

struct mending {
    struct catalog *catalog;
    struct buffer *notes;
    uint64_t default_vhost; /* the id of "/", or 0 */
    struct range_set recovered_queues;
};

static uint64_t kind_of(const struct mending *mending, uint64_t id)
{
    const struct definition *definition = salvage_find_definition(mending->catalog, id);
    return definition ? definition->kind : DEFINITION_LOST;
}

static void note(struct mending *mending, uint64_t id, const char *text)
{
    stored_describe(mending->notes, mending->catalog, id);
    buffer_printf(mending->notes, ": %s\n", text);
}

static void drop(struct mending *mending, uint64_t id, const char *reason)
{
    note(mending, id, reason);
    catalog_undefine(mending->catalog, id);
}

static void define(struct mending *mending, uint64_t id, enum definition_kind kind,
                   struct buffer *fields, const char *reason)
{
    catalog_define(mending->catalog, &(struct define_record){id, kind, buffer_slice(fields)});
    buffer_free(fields);
    note(mending, id, reason);
}

static void put_recovered_name(struct buffer *fields, uint64_t id)
{
    char *name = memory_format(RECOVERED_NAME, id);
    put_var_string(fields, slice_of_text(name));
    free(name);
}

static void restore_exchanges(struct mending *mending, uint64_t vhost)
{
    for (size_t i = 0; i < COUNT_OF(standard_exchanges); i++) {
        if (salvage_find_definition(mending->catalog, vhost + 1 + i))
            continue;
        struct buffer fields = {0};
        put_varint(&fields, vhost);
        put_varint(&fields, 0);
        put_var_string(&fields, slice_of_text(standard_exchanges[i].name));
        put_var_string(&fields, slice_of_text(standard_exchanges[i].type));
        put_var_string(&fields, SLICE(""));
        define(mending, vhost + 1 + i, DEFINITION_EXCHANGE, &fields,
               "its definition is lost; repair makes it again");
    }
}

static void require_vhost(struct mending *mending, uint64_t id)
{
    if (kind_of(mending, id) == DEFINITION_VHOST)
        return;
    struct buffer fields = {0};
    if (mending->default_vhost) {
        put_recovered_name(&fields, id);
    } else {
        put_var_string(&fields, SLICE("/"));
        mending->default_vhost = id;
    }
    define(mending, id, DEFINITION_VHOST, &fields,
           "repair gives this name to a virtual host whose definition is lost");
    restore_exchanges(mending, id);
}

static void recover_queue(struct mending *mending, const struct definition *lost)
{
    bool has_messages = false;
    int64_t max_priority = 0;
    struct buffer arguments = {0};
    list_for_each(link, &lost->lanes) {
        const struct store_lane *lane = CONTAINER_OF(link, struct store_lane, link);
        has_messages |= !range_set_is_empty(&lane->live);
        if (lane_id_is_stream(lane->id))
            table_put_string(&arguments, "x-queue-type", SLICE("stream"));
        uint64_t first_prioritised = lane_id_of(lost->id, LANE_INDEX_PRIORITIES);
        if (lane->id >= first_prioritised)
            max_priority = MAX(max_priority, (int64_t)(lane->id - first_prioritised) / 2 + 1);
    }
    if (max_priority > 0)
        table_put_integer(&arguments, "x-max-priority", max_priority);
    if (has_messages) {
        bool fits_default = mending->default_vhost && mending->default_vhost < lost->id;
        uint64_t vhost = fits_default ? mending->default_vhost : FIRST_VHOST_ID;
        require_vhost(mending, vhost);
        struct buffer fields = {0};
        put_varint(&fields, vhost);
        put_varint(&fields, 0);
        put_recovered_name(&fields, lost->id);
        put_var_string(&fields, buffer_slice(&arguments));
        range_set_add(&mending->recovered_queues, range_of_one(lost->id));
        define(mending, lost->id, DEFINITION_QUEUE, &fields,
               "repair gives this name to a queue whose definition is lost");
    } else {
        drop(mending, lost->id, "its definition is lost, and it has no messages; repair drops it");
    }
    buffer_free(&arguments);
}

/* Whether it is an exchange or a queue that has kept its own definition. */
static bool is_destination(const struct mending *mending, uint64_t id)
{
    uint64_t kind = kind_of(mending, id);
    return (kind == DEFINITION_EXCHANGE || kind == DEFINITION_QUEUE) &&
           !range_set_intersects(&mending->recovered_queues, range_of_one(id));
}

static bool keeps_keys(const struct mending *mending, uint64_t id)
{
    return is_destination(mending, id) || kind_of(mending, id) == DEFINITION_BOOKMARK;
}

static bool has_both_ends(const struct mending *mending, struct stored binding)
{
    return kind_of(mending, binding.parent) == DEFINITION_EXCHANGE &&
           is_destination(mending, binding.destination);
}

static bool has_both_parties(const struct mending *mending, struct stored permission)
{
    return kind_of(mending, permission.parent) == DEFINITION_USER &&
           kind_of(mending, permission.destination) == DEFINITION_VHOST;
}

static bool lives_in_vhost(uint64_t kind)
{
    return kind == DEFINITION_EXCHANGE || kind == DEFINITION_QUEUE || kind == DEFINITION_POLICY ||
           kind == DEFINITION_BOOKMARK;
}

/* All with lower ids are mended by now, and it refers to no others. */
static void mend(struct mending *mending, const struct definition *definition)
{
    struct stored stored = stored_read(definition);
    if (definition->kind == DEFINITION_LOST ||
        (definition->kind == DEFINITION_BUCKET && !is_destination(mending, stored.parent)))
        recover_queue(mending, definition);
    else if (definition->kind == DEFINITION_VHOST)
        restore_exchanges(mending, definition->id);
    else if (lives_in_vhost(definition->kind) &&
             kind_of(mending, stored.parent) != DEFINITION_DELETED_VHOST)
        require_vhost(mending, stored.parent);
    else if (stored_kind_is_permission(definition->kind) && !has_both_parties(mending, stored))
        drop(mending, definition->id, "its user or its vhost is lost; repair drops it");
    else if (definition->kind == DEFINITION_VHOST_TRAITS &&
             kind_of(mending, stored.parent) != DEFINITION_VHOST)
        drop(mending, definition->id, "their vhost is lost; repair drops them");
    else if (definition->kind == DEFINITION_BINDING && !has_both_ends(mending, stored))
        drop(mending, definition->id, "one of its ends is lost; repair drops it");
    else if (definition->kind == DEFINITION_GROUP &&
             kind_of(mending, stored.parent) != DEFINITION_QUEUE)
        drop(mending, definition->id, "its stream is lost; repair drops it");
    else if (definition->kind == DEFINITION_KEY_PAGE &&
             (!keeps_keys(mending, stored.parent) || stored.rest.left == 0))
        drop(mending, definition->id, "they or their queue are lost; repair drops them");
}

/* What two definitions can't have in common. */
static struct buffer *identity_new(const struct definition *definition)
{
    struct stored stored = stored_read(definition);
    struct buffer *identity = memory_zalloc(sizeof *identity);
    put_varint(identity, definition->kind);
    put_varint(identity, stored.parent);
    put_varint(identity, stored.destination);
    put_varint(identity, definition->kind == DEFINITION_POLICY ? stored.flags : 0);
    put_bytes(identity, definition->kind == DEFINITION_BINDING ? buffer_slice(&definition->bytes)
                                                               : stored.name);
    return identity;
}

static bool has_identity(uint64_t kind)
{
    return kind != DEFINITION_LOST && kind != DEFINITION_BUCKET && kind != DEFINITION_KEY_PAGE &&
           kind != DEFINITION_DELETED_VHOST;
}

static void identity_free(struct buffer *identity)
{
    buffer_free(identity);
    free(identity);
}

/* A name that was defined again proves a deletion whose record is lost. */
static void drop_superseded(struct mending *mending, const struct numbers *ids)
{
    struct map seen = {0};
    for (size_t i = numbers_count(ids); i-- > 0;) {
        struct definition *each = salvage_find_definition(mending->catalog, *numbers_at(ids, i));
        if (!has_identity(each->kind))
            continue;
        struct buffer *identity = identity_new(each);
        if (map_get(&seen, buffer_slice(identity))) {
            drop(mending, each->id, "it was deleted and made again; repair keeps the later one");
            identity_free(identity);
        } else {
            map_put(&seen, buffer_slice(identity), identity);
        }
    }
    map_for_each(struct buffer, identity, &seen)
        identity_free(identity);
    map_free(&seen);
}

bool mend_definitions(struct catalog *catalog, struct buffer *notes, struct error *error)
{
    struct mending mending = {.catalog = catalog, .notes = notes};
    map_for_each(struct definition, each, &catalog->definitions) {
        if (each->kind >= DEFINITION_KIND_END)
            return error_set_code(error, STORE_INCOMPATIBLE,
                                  "this release can't read stored definition %" PRIu64
                                  ", of kind %" PRIu64 "; run a newer StoatMQ",
                                  each->id, each->kind);
        if (each->kind == DEFINITION_VHOST && slice_equals(stored_read(each).name, SLICE("/")))
            mending.default_vhost = each->id;
    }
    struct numbers ids = {0};
    stored_list_ids(catalog, &ids);
    drop_superseded(&mending, &ids);
    for (size_t i = 0; i < numbers_count(&ids); i++) {
        const struct definition *each = salvage_find_definition(catalog, *numbers_at(&ids, i));
        if (each)
            mend(&mending, each);
    }
    numbers_free(&ids);
    range_set_free(&mending.recovered_queues);
    return true;
}
