/*   condition   = conjunction { OR conjunction }
 *   conjunction = negation { AND negation }
 *   negation    = NOT negation | predicate
 *   predicate   = sum [ comparison sum | IS [NOT] NULL | [NOT] BETWEEN sum AND sum
 *                     | [NOT] IN ( literal { , literal } ) | [NOT] LIKE text [ESCAPE text] ]
 *   sum         = product { (+ | -) product }
 *   product     = factor { (* | /) factor }
 *   factor      = (+ | -) factor | ( condition ) | name | literal
 *
 * After a failure the lexer shows only the end. So each function still returns a node, and the
 * failure is checked for once. */
#include "message/selector_parser.h"

#include <stdlib.h>

#include "base/memory.h"
#include "message/selector_lexer.h"

struct parser {
    struct selector_lexer lexer;
    struct selector_tree *tree;
    unsigned depth;
};

typedef struct selector_node *parse_function(struct parser *parser);

/* What a node can be used as, as a set. */
enum {
    USE_BOOLEAN = 1,
    USE_NUMBER = 2,
    USE_TEXT = 4,
};

static const struct comparison {
    const char *symbol;
    uint8_t orders;
} comparisons[] = {
    {"=", ORDER_EQUAL},
    {"<>", ORDER_LESS | ORDER_GREATER},
    {"!=", ORDER_LESS | ORDER_GREATER},
    {"<", ORDER_LESS},
    {"<=", ORDER_LESS | ORDER_EQUAL},
    {">", ORDER_GREATER},
    {">=", ORDER_GREATER | ORDER_EQUAL},
};

static parse_function parse_condition, parse_factor;

static bool accept(struct parser *parser, const char *word)
{
    if (!selector_lexer_is_at(&parser->lexer, word))
        return false;
    selector_lexer_advance(&parser->lexer);
    return true;
}

static void expect(struct parser *parser, const char *word)
{
    if (!accept(parser, word))
        selector_lexer_fail_expecting(&parser->lexer, word);
}

static struct selector_node *add_node(struct parser *parser, enum selector_node_kind kind,
                                      struct selector_node *first_operand)
{
    struct selector_node *node = memory_alloc(sizeof *node);
    *node = (struct selector_node){
        .kind = kind,
        .source = first_operand ? first_operand->source : parser->lexer.token.source.data,
        .operands = first_operand,
        .older = parser->tree->newest,
    };
    parser->tree->newest = node;
    return node;
}

static unsigned uses_of(const struct selector_node *node)
{
    if (node->kind == NODE_NAME)
        return USE_BOOLEAN | USE_NUMBER | USE_TEXT;
    if (node->kind != NODE_LITERAL)
        return node->kind == NODE_ARITHMETIC ? USE_NUMBER : USE_BOOLEAN;
    return (selector_to_truth(node->value) != TRUTH_UNKNOWN ? USE_BOOLEAN : 0) |
           (selector_is_number(selector_to_number(node->value)) ? USE_NUMBER : 0) |
           (node->value.kind == SELECTOR_TEXT ? USE_TEXT : 0);
}

/* Of anything but a name. */
static const char *describe(const struct selector_node *node)
{
    if (uses_of(node) & USE_TEXT)
        return "a text";
    return uses_of(node) & USE_NUMBER ? "a number" : "a condition";
}

/* content-type is a subtraction, which is seldom what its writer meant. */
static const char *hint_for(const struct selector_node *node)
{
    if (node->kind != NODE_ARITHMETIC || node->operands->kind != NODE_NAME ||
        node->operands->next->symbol != '-')
        return "";
    return "; a name with a hyphen needs \"double quotes\"";
}

static struct selector_node *require(struct parser *parser, struct selector_node *node,
                                     unsigned use)
{
    static const char *const names[] = {
        [USE_BOOLEAN] = "a condition", [USE_NUMBER] = "a number", [USE_TEXT] = "a text"};
    if (!(uses_of(node) & use))
        selector_lexer_fail(&parser->lexer, node->source, "expected %s, found %s%s", names[use],
                            describe(node), hint_for(node));
    return node;
}

static void require_alike(struct parser *parser, const struct selector_node *a,
                          const struct selector_node *b)
{
    if (!(uses_of(a) & uses_of(b)))
        selector_lexer_fail(&parser->lexer, a->source, "cannot compare %s with %s%s", describe(a),
                            describe(b), hint_for(a));
}

/* Skips the token that opens the level. */
static struct selector_node *parse_nested(struct parser *parser, parse_function *parse)
{
    if (parser->depth == SELECTOR_MAX_DEPTH)
        selector_lexer_fail(&parser->lexer, parser->lexer.token.source.data,
                            "nested more than %d deep", SELECTOR_MAX_DEPTH);
    selector_lexer_advance(&parser->lexer);
    parser->depth++;
    struct selector_node *node = parse(parser);
    parser->depth--;
    return node;
}

static struct selector_node *parse_literal(struct parser *parser, const char *wanted)
{
    struct selector_lexer *lexer = &parser->lexer;
    struct selector_node *node = add_node(parser, NODE_LITERAL, NULL);
    bool is_negative = accept(parser, "-");
    bool has_sign = is_negative || accept(parser, "+");
    struct selector_value value = lexer->token.value;
    bool is_least = value.kind == SELECTOR_EXACT && value.exact == INT64_MIN;

    if (selector_lexer_is_at(lexer, "NULL"))
        selector_lexer_fail(lexer, node->source, "NULL is not a value; use IS NULL or IS NOT NULL");
    else if (lexer->token.kind != TOKEN_LITERAL || (has_sign && !selector_is_number(value)))
        selector_lexer_fail_expecting(lexer, has_sign ? "a number" : wanted);
    else if (is_least && !is_negative)
        selector_lexer_fail(lexer, node->source, "%.*s does not fit in 64 bits",
                            SLICE_ARGS(lexer->token.source));
    else if (is_negative && !is_least)
        value = selector_calculate(selector_of_exact(0), '-', value);
    node->value = value;
    selector_lexer_advance(lexer);
    return node;
}

/* -x is 0 - x. */
static struct selector_node *parse_signed(struct parser *parser)
{
    struct selector_node *zero = add_node(parser, NODE_LITERAL, NULL);
    zero->value = selector_of_exact(0);
    zero->next = require(parser, parse_nested(parser, parse_factor), USE_NUMBER);
    zero->next->symbol = *zero->source;
    return add_node(parser, NODE_ARITHMETIC, zero);
}

static bool is_before_literal(const struct parser *parser)
{
    struct selector_lexer ahead = parser->lexer;
    selector_lexer_advance(&ahead);
    return ahead.token.kind == TOKEN_LITERAL;
}

static struct selector_node *parse_factor(struct parser *parser)
{
    struct selector_lexer *lexer = &parser->lexer;
    if (selector_lexer_is_at(lexer, "(")) {
        struct selector_node *node = parse_nested(parser, parse_condition);
        expect(parser, ")");
        return node;
    }
    if ((selector_lexer_is_at(lexer, "+") || selector_lexer_is_at(lexer, "-")) &&
        !is_before_literal(parser))
        return parse_signed(parser);
    if (lexer->token.kind != TOKEN_NAME)
        return parse_literal(parser, "a name or a value");

    struct selector_node *node = add_node(parser, NODE_NAME, NULL);
    node->value = lexer->token.value;
    node->alias = selector_find_alias(node->value.text);
    selector_lexer_advance(lexer);
    return node;
}

static struct selector_node *parse_chain(struct parser *parser, enum selector_node_kind kind,
                                         const char *word, const char *other_word,
                                         parse_function *parse_operand)
{
    unsigned use = kind == NODE_ARITHMETIC ? USE_NUMBER : USE_BOOLEAN;
    struct selector_node *first = parse_operand(parser);
    for (struct selector_node *last = first;; last = last->next) {
        const uint8_t *symbol = parser->lexer.token.source.data;
        if (!accept(parser, word) && !(other_word && accept(parser, other_word)))
            return last == first ? first : add_node(parser, kind, first);
        require(parser, first, use);
        last->next = require(parser, parse_operand(parser), use);
        last->next->symbol = *symbol;
    }
}

static struct selector_node *parse_product(struct parser *parser)
{
    return parse_chain(parser, NODE_ARITHMETIC, "*", "/", parse_factor);
}

static struct selector_node *parse_sum(struct parser *parser)
{
    return parse_chain(parser, NODE_ARITHMETIC, "+", "-", parse_product);
}

static struct selector_node *parse_comparison(struct parser *parser, struct selector_node *left,
                                              uint8_t orders)
{
    left->next = parse_sum(parser);
    if (selector_is_ordering(orders)) {
        require(parser, left, USE_NUMBER);
        require(parser, left->next, USE_NUMBER);
    }
    require_alike(parser, left, left->next);
    struct selector_node *node = add_node(parser, NODE_COMPARE, left);
    node->orders = orders;
    return node;
}

static struct selector_node *parse_between(struct parser *parser, struct selector_node *left,
                                           enum selector_node_kind kind)
{
    require(parser, left, USE_NUMBER);
    left->next = require(parser, parse_sum(parser), USE_NUMBER);
    expect(parser, "AND");
    left->next->next = require(parser, parse_sum(parser), USE_NUMBER);
    return add_node(parser, kind, left);
}

static struct selector_node *parse_in(struct parser *parser, struct selector_node *left)
{
    expect(parser, "(");
    struct selector_node *last = left;
    do {
        last->next = parse_literal(parser, "a literal");
        last = last->next;
        require_alike(parser, left, last);
    } while (accept(parser, ","));
    expect(parser, ")");
    return add_node(parser, NODE_IN, left);
}

static struct slice parse_text(struct parser *parser)
{
    struct selector_token token = parser->lexer.token;
    if (token.kind != TOKEN_LITERAL || token.value.kind != SELECTOR_TEXT) {
        selector_lexer_fail_expecting(&parser->lexer, "a text in 'single quotes'");
        return slice_of(parser->tree->strings, 0);
    }
    selector_lexer_advance(&parser->lexer);
    return token.value.text;
}

/* Writes over the pattern, which is among the tree's strings and can only shrink. */
static bool resolve_wildcards(struct slice *pattern, struct slice escape)
{
    struct reader rest = reader_of(*pattern);
    uint8_t *out = (uint8_t *)pattern->data;
    while (rest.left > 0) {
        bool is_escaped = reader_skip(&rest, escape);
        if (is_escaped && reader_skip(&rest, escape))
            slice_copy_to(&out, escape);
        else if (reader_skip(&rest, SLICE("%")))
            *out++ = is_escaped ? '%' : PATTERN_ANY;
        else if (reader_skip(&rest, SLICE("_")))
            *out++ = is_escaped ? '_' : PATTERN_ONE;
        else if (!is_escaped)
            *out++ = read_u8(&rest);
        else
            return false;
    }
    pattern->size = (size_t)(out - pattern->data);
    return true;
}

static struct selector_node *parse_like(struct parser *parser, struct selector_node *left)
{
    struct selector_lexer *lexer = &parser->lexer;
    struct selector_node *node = add_node(parser, NODE_LIKE, require(parser, left, USE_TEXT));
    const uint8_t *pattern_source = lexer->token.source.data;
    struct slice pattern = parse_text(parser);
    struct slice escape = SLICE("");
    if (accept(parser, "ESCAPE")) {
        const uint8_t *escape_source = lexer->token.source.data;
        escape = parse_text(parser);
        if (escape.size == 0 || slice_utf8_character_size(escape) != escape.size)
            selector_lexer_fail(lexer, escape_source, "ESCAPE takes exactly one character");
    }
    if (!resolve_wildcards(&pattern, escape))
        selector_lexer_fail(lexer, pattern_source,
                            "the escape character must be followed by %%, _ or itself");
    node->value = selector_of_text(pattern);
    return node;
}

static struct selector_node *parse_predicate(struct parser *parser)
{
    struct selector_node *node = parse_sum(parser);
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        if (accept(parser, comparisons[i].symbol))
            return parse_comparison(parser, node, comparisons[i].orders);
    }
    bool is_null_test = accept(parser, "IS");
    bool is_negated = accept(parser, "NOT");
    if (is_null_test) {
        expect(parser, "NULL");
        node = add_node(parser, NODE_IS_NULL, node);
    } else if (accept(parser, "BETWEEN")) {
        return parse_between(parser, node, is_negated ? NODE_OUTSIDE : NODE_BETWEEN);
    } else if (accept(parser, "IN")) {
        node = parse_in(parser, node);
    } else if (accept(parser, "LIKE")) {
        node = parse_like(parser, node);
    } else if (is_negated) {
        selector_lexer_fail_expecting(&parser->lexer, "BETWEEN, IN or LIKE");
    }
    return is_negated ? add_node(parser, NODE_NOT, node) : node;
}

static struct selector_node *parse_negation(struct parser *parser)
{
    if (!selector_lexer_is_at(&parser->lexer, "NOT"))
        return parse_predicate(parser);
    struct selector_node *node = add_node(parser, NODE_NOT, NULL);
    node->operands = require(parser, parse_nested(parser, parse_negation), USE_BOOLEAN);
    return node;
}

static struct selector_node *parse_conjunction(struct parser *parser)
{
    return parse_chain(parser, NODE_AND, "AND", NULL, parse_negation);
}

static struct selector_node *parse_condition(struct parser *parser)
{
    return parse_chain(parser, NODE_OR, "OR", NULL, parse_conjunction);
}

static struct selector_node *parse_selector(struct parser *parser)
{
    /* In JMS an empty selector is the same as none. */
    if (parser->lexer.token.kind == TOKEN_END) {
        struct selector_node *node = add_node(parser, NODE_LITERAL, NULL);
        node->value = selector_of_boolean(true);
        return node;
    }
    struct selector_node *node = parse_condition(parser);
    if (parser->lexer.token.kind != TOKEN_END)
        selector_lexer_fail_expecting(&parser->lexer, "an operator or the end");
    return require(parser, node, USE_BOOLEAN);
}

static void check_utf8(struct selector_lexer *lexer)
{
    for (struct reader rest = lexer->rest; rest.left > 0 && !lexer->failed;) {
        size_t size = slice_utf8_character_size(slice_of(rest.next, rest.left));
        if (size == 0)
            selector_lexer_fail(lexer, rest.next, "not valid UTF-8");
        read_bytes(&rest, size);
    }
}

bool selector_tree_parse(struct selector_tree *tree, struct slice text, struct error *error)
{
    if (text.size > SELECTOR_MAX_BYTES)
        return error_set(error, "%zu bytes long; the limit is %d", text.size, SELECTOR_MAX_BYTES);
    tree->strings = memory_alloc(text.size + 1);
    struct parser parser = {
        .lexer = {.text = text, .rest = reader_of(text), .strings = tree->strings, .error = error},
        .tree = tree,
    };
    check_utf8(&parser.lexer);
    selector_lexer_advance(&parser.lexer);
    tree->root = parse_selector(&parser);
    return !parser.lexer.failed;
}

void selector_tree_free(struct selector_tree *tree)
{
    while (tree->newest) {
        struct selector_node *node = tree->newest;
        tree->newest = node->older;
        free(node);
    }
    free(tree->strings);
}
