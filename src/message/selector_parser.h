/* Turns a selector into a tree, and refuses what could be true of no message because of its
 * types, such as 1 + TRUE. */
#pragma once

#include "base/error.h"
#include "message/selector_names.h"

enum {
    SELECTOR_MAX_BYTES = 4096,
    SELECTOR_MAX_DEPTH = 32, /* of parentheses, NOT and signs */
};

/* With the operands of each. A chain such as a OR b OR c is one node, so that only nesting makes
 * a tree deep. */
enum selector_node_kind {
    NODE_LITERAL,
    NODE_NAME,
    NODE_ARITHMETIC, /* two or more, from left to right */
    NODE_AND,        /* two or more */
    NODE_OR,         /* two or more */
    NODE_NOT,        /* one */
    NODE_COMPARE,    /* two */
    NODE_BETWEEN,    /* the value and its bounds */
    NODE_OUTSIDE,    /* the same, for NOT BETWEEN */
    NODE_IN,         /* the value, and one or more literals */
    NODE_LIKE,       /* one */
    NODE_IS_NULL,    /* one */
};

struct selector_node {
    enum selector_node_kind kind;
    uint8_t orders;              /* of a comparison */
    uint8_t symbol;              /* what joins an operand of arithmetic to those before it */
    struct selector_value value; /* a literal; or as text, a name or the pattern of a LIKE */
    const struct selector_alias *alias;
    const uint8_t *source; /* where it starts in the selector */
    struct selector_node *operands;
    struct selector_node *next;  /* among the operands of its parent */
    struct selector_node *older; /* the tree's */
};

/* All zeros is an empty tree. */
struct selector_tree {
    const struct selector_node *root;
    struct selector_node *newest;
    uint8_t *strings;
};

/* `text` must outlive the tree, which must be freed even after a failure. */
bool selector_tree_parse(struct selector_tree *tree, struct slice text, struct error *error);
void selector_tree_free(struct selector_tree *tree);
