#include "config/dotted.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/reader.h"
#include "config/text.h"

struct seen {
    size_t line;
    uint8_t identity[];
};

/* The table says where a key divides, since the name of a header may have dots of its own. */
struct descent {
    struct reader rest;
    const struct setting *setting; /* NULL once the key has left the table */
    bool is_at_name;               /* the next part names an item of `setting` */
    struct buffer identity;        /* the same for all spellings of a key */
};

static struct slice descend(struct descent *descent)
{
    const struct setting *parent = descent->setting;
    bool is_name = parent && descent->is_at_name;
    bool is_last = !parent || (is_name && parent->is_plain);
    struct slice part = config_text_trim(is_last ? read_rest(&descent->rest)
                                                 : read_past(&descent->rest, SLICE(".")));
    if (is_name) {
        descent->is_at_name = false;
        descent->setting = parent->is_plain ? parent->children : parent;
        put_var_string(&descent->identity, part);
    } else if (parent) {
        descent->setting = setting_find_child(parent, part);
        descent->is_at_name = descent->setting && descent->setting->type == SETTING_MAP;
        /* `kete.routes` is `routes`. */
        if (descent->is_at_name && descent->setting->is_alias)
            descent->identity.size = 0;
        if (descent->setting)
            put_var_string(&descent->identity, slice_of_text(descent->setting->name));
    }
    return part;
}

static void check_repetition(struct dotted_source *source, struct slice identity, struct slice key,
                             struct config_place place)
{
    struct seen *seen = map_get(&source->seen, identity);
    if (!seen) {
        seen = memory_alloc(sizeof *seen + identity.size);
        seen->line = place.line;
        slice_copy(seen->identity, identity);
        map_put(&source->seen, slice_of(seen->identity, identity.size), seen);
        return;
    }
    struct buffer line = {0};
    config_put_excerpt(&line, key);
    if (seen->line > 0)
        buffer_printf(&line, " is repeated; it is also on line %zu", seen->line);
    else
        put_bytes(&line, SLICE(" is repeated, in another spelling"));
    config_problem_add(source->draft->problems, place, "%.*s", SLICE_ARGS(buffer_slice(&line)));
    buffer_free(&line);
}

void dotted_apply(struct dotted_source *source, struct slice key, struct slice value,
                  struct config_place place)
{
    struct config_tree tree = {0};
    struct config_node *root = config_tree_add(&tree, CONFIG_NODE_MAP);
    struct descent descent = {.rest = reader_of(key), .setting = &settings_root};
    for (struct config_node *map = root; map->kind == CONFIG_NODE_MAP;) {
        struct config_entry entry = {
            .key = descend(&descent), .place = place, .is_lenient = source->is_lenient};
        entry.key_rest = slice_of(descent.rest.next, descent.rest.left);
        struct config_node *inner = descent.rest.left > 0 ? config_tree_add(&tree, CONFIG_NODE_MAP)
                                                          : config_tree_add_text(&tree, value);
        entry.value = inner;
        config_entries_push(&map->entries, entry);
        map = inner;
    }
    if (descent.setting)
        check_repetition(source, buffer_slice(&descent.identity), key, place);
    config_draft_apply(source->draft, &settings_root, root, place);
    buffer_free(&descent.identity);
    config_tree_free(&tree);
}

void dotted_source_free(struct dotted_source *source)
{
    map_for_each(struct seen, seen, &source->seen)
        free(seen);
    map_free(&source->seen);
}
