#include "message/selector.h"

#include <stdlib.h>

#include "base/memory.h"
#include "message/selector_parser.h"

struct selector {
    struct slice text;
    struct selector_tree tree;
};

static enum selector_truth test(const struct selector_node *node, struct slice properties);

struct selector *selector_new(struct slice text, struct error *error)
{
    struct selector *selector = memory_zalloc(sizeof *selector + text.size);
    uint8_t *strings = (uint8_t *)(selector + 1);
    selector->text = slice_copy_to(&strings, text);
    if (selector_tree_parse(&selector->tree, selector->text, error))
        return selector;
    selector_free(selector);
    return NULL;
}

void selector_free(struct selector *selector)
{
    if (selector)
        selector_tree_free(&selector->tree);
    free(selector);
}

struct slice selector_text(const struct selector *selector)
{
    return selector->text;
}

static struct selector_value evaluate(const struct selector_node *node, struct slice properties)
{
    if (node->kind == NODE_LITERAL)
        return node->value;
    if (node->kind == NODE_NAME)
        return selector_look_up(properties, node->value.text, node->alias);
    if (node->kind != NODE_ARITHMETIC) {
        enum selector_truth truth = test(node, properties);
        return truth == TRUTH_UNKNOWN ? SELECTOR_NULL : selector_of_boolean(truth == TRUTH_TRUE);
    }
    struct selector_value result = evaluate(node->operands, properties);
    for (node = node->operands->next; node; node = node->next)
        result = selector_calculate(result, node->symbol, evaluate(node, properties));
    return result;
}

static enum selector_truth negate(enum selector_truth truth)
{
    return (enum selector_truth)(TRUTH_TRUE - truth);
}

/* One operand that is `decisive` settles it: false for AND, true for OR. */
static enum selector_truth test_chain(const struct selector_node *operand,
                                      enum selector_truth decisive, struct slice properties)
{
    enum selector_truth result = negate(decisive);
    for (; operand && result != decisive; operand = operand->next) {
        enum selector_truth truth = test(operand, properties);
        if (truth != negate(decisive))
            result = truth;
    }
    return result;
}

static enum selector_truth test_range(const struct selector_node *node, struct slice properties)
{
    struct selector_value value = evaluate(node->operands, properties);
    struct selector_value low = evaluate(node->operands->next, properties);
    struct selector_value high = evaluate(node->operands->next->next, properties);
    bool is_inside = node->kind == NODE_BETWEEN;
    enum selector_truth by_low =
        selector_compare(value, is_inside ? ORDER_GREATER | ORDER_EQUAL : ORDER_LESS, low);
    enum selector_truth by_high =
        selector_compare(value, is_inside ? ORDER_LESS | ORDER_EQUAL : ORDER_GREATER, high);
    return is_inside ? MIN(by_low, by_high) : MAX(by_low, by_high);
}

static enum selector_truth test_in(struct selector_value value, const struct selector_node *item)
{
    enum selector_truth result = TRUTH_FALSE;
    for (; item && result != TRUTH_TRUE; item = item->next) {
        enum selector_truth truth = selector_compare(value, ORDER_EQUAL, item->value);
        result = MAX(result, truth);
    }
    return result;
}

static enum selector_truth test(const struct selector_node *node, struct slice properties)
{
    const struct selector_node *first = node->operands;
    switch (node->kind) {
    case NODE_AND:
        return test_chain(first, TRUTH_FALSE, properties);
    case NODE_OR:
        return test_chain(first, TRUTH_TRUE, properties);
    case NODE_NOT:
        return negate(test(first, properties));
    case NODE_COMPARE:
        return selector_compare(evaluate(first, properties), node->orders,
                                evaluate(first->next, properties));
    case NODE_BETWEEN:
    case NODE_OUTSIDE:
        return test_range(node, properties);
    case NODE_IN:
        return test_in(evaluate(first, properties), first->next);
    case NODE_LIKE:
        return selector_like(evaluate(first, properties), node->value.text);
    case NODE_IS_NULL:
        return evaluate(first, properties).kind == SELECTOR_UNKNOWN ? TRUTH_TRUE : TRUTH_FALSE;
    case NODE_LITERAL:
    case NODE_NAME:
    case NODE_ARITHMETIC:
        break;
    }
    return selector_to_truth(evaluate(node, properties));
}

bool selector_matches(const struct selector *selector, struct slice properties)
{
    return test(selector->tree.root, properties) == TRUTH_TRUE;
}
