#include "maintenance/stored.h"

#include <inttypes.h>

#include "base/logger.h"
#include "base/sort.h"

static bool has_parent(uint64_t kind)
{
    return kind != DEFINITION_VHOST && kind != DEFINITION_DELETED_VHOST &&
           kind != DEFINITION_USER && kind != DEFINITION_PARAMETER;
}

struct stored stored_read(const struct definition *definition)
{
    struct stored stored = {.rest = reader_of(buffer_slice(&definition->bytes))};
    if (has_parent(definition->kind))
        stored.parent = read_varint(&stored.rest);
    if (definition->kind == DEFINITION_BINDING || stored_kind_is_permission(definition->kind))
        stored.destination = read_varint(&stored.rest);
    else if (definition->kind == DEFINITION_EXCHANGE || definition->kind == DEFINITION_QUEUE ||
             definition->kind == DEFINITION_POLICY)
        stored.flags = read_varint(&stored.rest);
    if (definition->kind == DEFINITION_POLICY)
        read_varint(&stored.rest); /* its priority */
    if (stored_kind_has_name(definition->kind))
        stored.name = read_var_string(&stored.rest);
    return stored;
}

void stored_describe(struct buffer *out, const struct catalog *catalog, uint64_t id)
{
    static const struct {
        const char *noun;
        const char *link; /* to its parent */
    } words[DEFINITION_KIND_END] = {
        [DEFINITION_VHOST] = {"vhost", ""},
        [DEFINITION_EXCHANGE] = {"exchange", " in "},
        [DEFINITION_QUEUE] = {"queue", " in "},
        [DEFINITION_BINDING] = {"binding", " of "},
        [DEFINITION_GROUP] = {"group", " of "},
        [DEFINITION_POLICY] = {"policy", " in "},
        [DEFINITION_BUCKET] = {"delayed messages", " of "},
        [DEFINITION_KEY_PAGE] = {"deduplication keys", " of "},
        [DEFINITION_BOOKMARK] = {"bookmark", " in "},
        [DEFINITION_USER] = {"user", ""},
        [DEFINITION_PERMISSION] = {"permission", " of "},
        [DEFINITION_TOPIC_PERMISSION] = {"topic permission", " of "},
        [DEFINITION_VHOST_TRAITS] = {"description and limits", " of "},
        [DEFINITION_DELETED_VHOST] = {"deleted vhost", ""},
        [DEFINITION_PARAMETER] = {"parameter", ""},
    };
    while (id != 0) {
        const struct definition *definition = salvage_find_definition(catalog, id);
        if (!definition || definition->kind == DEFINITION_LOST) {
            buffer_printf(out, "lost definition %" PRIu64, id);
            return;
        }
        struct stored stored = stored_read(definition);
        bool has_name = stored_kind_has_name(definition->kind);
        buffer_printf(out, "%s%s", words[definition->kind].noun, has_name ? " '" : "");
        logger_put_escaped(out, stored.name, LOGGER_PLAIN);
        buffer_printf(out, "%s%s", has_name ? "'" : "", words[definition->kind].link);
        id = stored.parent < id ? stored.parent : 0;
    }
}

void stored_list_ids(const struct catalog *catalog, struct numbers *ids)
{
    map_for_each(struct definition, definition, &catalog->definitions)
        numbers_push(ids, definition->id);
    sort_by_number(numbers_first(ids), numbers_count(ids), sizeof(uint64_t));
}
