/* What a source of settings says, whatever its format: maps, lists and texts, with their places.
 * A reader only records. Types, unknown keys and repeated keys are judged in draft.c. */
#pragma once

#include "base/deque.h"
#include "config/problems.h"

enum config_node_kind {
    CONFIG_NODE_EMPTY,
    CONFIG_NODE_TEXT,
    CONFIG_NODE_LIST,
    CONFIG_NODE_MAP,
    CONFIG_NODE_REFUSED, /* the reader has reported it */
};

struct config_entry {
    struct slice key;      /* as spelled; empty in a list */
    struct slice key_rest; /* what follows it in a key with dots */
    struct config_place place;
    /* 0 for a map's own entries, and a higher number for each map that it inherits from. Entries
     * are ordered by layer, and a key hides the same key in later layers. */
    size_t layer;
    bool may_be_foreign;             /* a section that, if unknown, is for another program */
    bool is_lenient;                 /* if unknown, it is only a warning */
    const struct config_node *value; /* may be shared with other entries */
};

DEFINE_DEQUE(config_entries, struct config_entry);

struct config_node {
    enum config_node_kind kind;
    struct slice text;
    struct config_entries entries;
    struct config_node *older; /* the tree's */
};

/* Owns nodes. All zeros is an empty tree. */
struct config_tree {
    struct config_node *newest;
};

struct config_node *config_tree_add(struct config_tree *tree, enum config_node_kind kind);
/* Copies `text`, without the spaces around it. */
struct config_node *config_tree_add_text(struct config_tree *tree, struct slice text);
/* Of the texts between commas. */
struct config_node *config_tree_add_list(struct config_tree *tree, struct slice text,
                                         struct config_place place);
void config_tree_free(struct config_tree *tree);
