#include "maintenance/stored.h"

#include <inttypes.h>

#include "base/logger.h"
#include "base/sort.h"

struct stored stored_read(const struct definition *definition)
{
    struct stored stored = {.rest = reader_of(buffer_slice(&definition->bytes))};
    if (definition->kind != STORED_VHOST)
        stored.parent = read_varint(&stored.rest);
    if (definition->kind == STORED_BINDING)
        stored.destination = read_varint(&stored.rest);
    else if (definition->kind == STORED_EXCHANGE || definition->kind == STORED_QUEUE)
        read_varint(&stored.rest); /* its flags */
    stored.name = read_var_string(&stored.rest);
    return stored;
}

void stored_describe(struct buffer *out, const struct catalog *catalog, uint64_t id)
{
    static const struct {
        const char *noun;
        const char *link; /* to its parent */
    } words[STORED_KIND_END] = {
        [STORED_VHOST] = {"vhost", ""},     [STORED_EXCHANGE] = {"exchange", " in "},
        [STORED_QUEUE] = {"queue", " in "}, [STORED_BINDING] = {"binding", " of "},
        [STORED_GROUP] = {"group", " of "},
    };
    while (id != 0) {
        const struct definition *definition = salvage_find_definition(catalog, id);
        if (!definition || definition->kind == DEFINITION_LOST) {
            buffer_printf(out, "lost definition %" PRIu64, id);
            return;
        }
        struct stored stored = stored_read(definition);
        buffer_printf(out, "%s '", words[definition->kind].noun);
        logger_put_escaped(out, stored.name, LOGGER_PLAIN);
        buffer_printf(out, "'%s", words[definition->kind].link);
        id = stored.parent < id ? stored.parent : 0;
    }
}

void stored_list_ids(const struct catalog *catalog, struct numbers *ids)
{
    map_for_each(struct definition, definition, &catalog->definitions)
        numbers_push(ids, definition->id);
    sort_by_number(numbers_first(ids), numbers_count(ids), sizeof(uint64_t));
}
