#include "config/tree.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/reader.h"
#include "config/text.h"

static struct config_node *add_node(struct config_tree *tree, enum config_node_kind kind,
                                    struct slice text)
{
    struct config_node *node = memory_alloc(sizeof *node + text.size);
    uint8_t *strings = (uint8_t *)(node + 1);
    *node = (struct config_node){
        .kind = kind,
        .text = slice_copy_to(&strings, text),
        .older = tree->newest,
    };
    tree->newest = node;
    return node;
}

struct config_node *config_tree_add(struct config_tree *tree, enum config_node_kind kind)
{
    return add_node(tree, kind, SLICE(""));
}

struct config_node *config_tree_add_text(struct config_tree *tree, struct slice text)
{
    return add_node(tree, CONFIG_NODE_TEXT, config_text_trim(text));
}

struct config_node *config_tree_add_list(struct config_tree *tree, struct slice text,
                                         struct config_place place)
{
    struct config_node *list = config_tree_add(tree, CONFIG_NODE_LIST);
    for (struct reader rest = reader_of(text); rest.left > 0;) {
        struct slice item = read_past(&rest, SLICE(","));
        struct config_entry entry = {.place = place, .value = config_tree_add_text(tree, item)};
        if (entry.value->text.size > 0)
            config_entries_push(&list->entries, entry);
    }
    return list;
}

void config_tree_free(struct config_tree *tree)
{
    while (tree->newest) {
        struct config_node *node = tree->newest;
        tree->newest = node->older;
        config_entries_free(&node->entries);
        free(node);
    }
}
