#include "config/tree.h"

#include <stdlib.h>

#include "base/memory.h"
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

void config_tree_free(struct config_tree *tree)
{
    while (tree->newest) {
        struct config_node *node = tree->newest;
        tree->newest = node->older;
        config_entries_free(&node->entries);
        free(node);
    }
}
