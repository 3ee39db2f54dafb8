/* A binding's key is a pattern of words between dots: `*` stands for one word, `#` for any number.
 * The patterns form a trie, which is walked with a set of states and not by backtracking, so that
 * no pattern can make a match take exponential time. */
#include "broker/exchange.h"

/* Past the word that tells patterns apart, a node has one child. So the first child with an
 * ordinary word is held directly, which spares a table, a hash and a miss in the cache. */
struct node {
    struct node *parent;
    struct list bindings;
    struct map *others; /* NULL unless there are more such children */
    struct node *first;
    struct node *star;
    struct node *hash;
    uint64_t entered_at; /* the last step that made it a state */
    uint32_t word_size;
    bool is_hash;
    uint8_t word[];
};

DEFINE_DEQUE(states, struct node *);

struct trie {
    struct node *root;
    uint64_t step;
    struct states states;
};

/* The empty key has no words, but "." has two. */
struct words {
    struct slice rest;
    bool has_more;
};

static struct words words_of(struct slice key)
{
    return (struct words){key, key.size > 0};
}

static bool words_next(struct words *words, struct slice *word)
{
    if (!words->has_more)
        return false;
    const uint8_t *dot = memchr(words->rest.data, '.', words->rest.size);
    *word = slice_of(words->rest.data, dot ? (size_t)(dot - words->rest.data) : words->rest.size);
    words->has_more = dot != NULL;
    if (dot)
        words->rest = slice_of(dot + 1, words->rest.size - word->size - 1);
    return true;
}

static struct node *node_new(struct node *parent, struct slice word)
{
    struct node *node = memory_alloc(sizeof *node + word.size);
    *node = (struct node){.parent = parent,
                          .word_size = (uint32_t)word.size,
                          .is_hash = slice_equals(word, SLICE("#"))};
    list_init(&node->bindings);
    slice_copy_to(&(uint8_t *){node->word}, word);
    return node;
}

static struct slice word_of(const struct node *node)
{
    return slice_of(node->word, node->word_size);
}

/* NULL for an ordinary word. */
static struct node **wildcard_slot(struct node *node, struct slice word)
{
    if (slice_equals(word, SLICE("*")))
        return &node->star;
    return slice_equals(word, SLICE("#")) ? &node->hash : NULL;
}

static inline struct node *find_ordinary_child(const struct node *node, struct slice word)
{
    if (node->first && slice_equals(word_of(node->first), word))
        return node->first;
    return node->others ? map_get(node->others, word) : NULL;
}

static struct node *open_child(struct node *node, struct slice word)
{
    struct node **slot = wildcard_slot(node, word);
    if (node->is_hash && slot == &node->hash)
        return node; /* `#.#` is `#` */
    struct node *child = slot ? *slot : find_ordinary_child(node, word);
    if (child)
        return child;
    child = node_new(node, word);
    if (slot) {
        *slot = child;
    } else if (!node->first) {
        node->first = child;
    } else {
        if (!node->others)
            node->others = memory_zalloc(sizeof *node->others);
        map_put(node->others, word_of(child), child);
    }
    return child;
}

static void remove_child(struct node *node, struct node *child)
{
    struct node **slot = child == node->first ? &node->first : wildcard_slot(node, word_of(child));
    if (slot) {
        *slot = NULL;
    } else {
        map_remove(node->others, word_of(child));
        if (node->others->count == 0) {
            free(node->others);
            node->others = NULL;
        }
    }
    free(child);
}

static void add(struct exchange *exchange, struct binding *binding)
{
    struct trie *trie = exchange->index;
    if (!trie) {
        exchange->index = trie = memory_zalloc(sizeof *trie);
        trie->root = node_new(NULL, SLICE(""));
    }
    struct node *node = trie->root;
    struct words words = words_of(binding->key);
    for (struct slice word; words_next(&words, &word);)
        node = open_child(node, word);
    list_append(&node->bindings, &binding->index_link);
    binding->index_node = node;
}

static bool is_bare(const struct node *node)
{
    return list_is_empty(&node->bindings) && !node->first && !node->others && !node->star &&
           !node->hash;
}

static void remove_binding(struct exchange *exchange, struct binding *binding)
{
    list_remove(&binding->index_link);
    struct node *node = binding->index_node;
    while (node->parent && is_bare(node)) {
        struct node *parent = node->parent;
        remove_child(parent, node);
        node = parent;
    }
    if (is_bare(node)) {
        struct trie *trie = exchange->index;
        states_free(&trie->states);
        free(trie->root);
        free(trie);
        exchange->index = NULL;
    }
}

/* A `#` below a state is a state too, since it may stand for no words. */
static inline void enter(struct trie *trie, struct node *node)
{
    for (; node && node->entered_at != trie->step; node = node->hash) {
        node->entered_at = trie->step;
        states_push(&trie->states, node);
    }
}

static void route(struct exchange *exchange, const struct message *message, struct slice key,
                  struct routing *routing)
{
    (void)message;
    struct trie *trie = exchange->index;
    if (!trie)
        return;
    trie->step++;
    enter(trie, trie->root);
    struct words words = words_of(key);
    for (struct slice word; states_count(&trie->states) > 0 && words_next(&words, &word);) {
        trie->step++;
        for (size_t left = states_count(&trie->states); left > 0; left--) {
            struct node *node = states_pop_first(&trie->states);
            enter(trie, find_ordinary_child(node, word));
            enter(trie, node->star);
            if (node->is_hash)
                enter(trie, node);
        }
    }
    while (states_count(&trie->states) > 0)
        bindings_reach(&states_pop_first(&trie->states)->bindings, routing);
}

static bool word_fits(struct slice wanted, struct slice word)
{
    return slice_equals(wanted, SLICE("*")) || slice_equals(wanted, word);
}

/* For what follows a `#`. After a miss, the latest `#` takes one more word. */
static bool rest_fits(struct words pattern, struct words key)
{
    struct words pattern_at_hash = pattern;
    struct words key_at_hash = key;
    for (struct slice wanted, word;;) {
        bool wants_more = words_next(&pattern, &wanted);
        if (!wants_more && !key.has_more)
            return true;
        if (wants_more && slice_equals(wanted, SLICE("#"))) {
            pattern_at_hash = pattern;
            key_at_hash = key;
        } else if (!wants_more || !words_next(&key, &word) || !word_fits(wanted, word)) {
            if (!words_next(&key_at_hash, &word))
                return false;
            pattern = pattern_at_hash;
            key = key_at_hash;
        }
    }
}

/* Leaves `misfit` empty if the key fits. */
static void find_misfit(struct words pattern, struct words key, struct buffer *misfit)
{
    size_t number = 1;
    for (struct slice wanted, word; words_next(&pattern, &wanted); number++) {
        if (slice_equals(wanted, SLICE("#"))) {
            if (!rest_fits(pattern, key))
                buffer_printf(misfit, "whatever the # stands for, the key doesn't end in '%.*s'",
                              SLICE_ARGS(pattern.rest));
            return;
        }
        if (!words_next(&key, &word)) {
            buffer_printf(misfit, "the key has no word %zu, for the '%.*s'", number,
                          SLICE_ARGS(wanted));
            return;
        }
        if (!word_fits(wanted, word)) {
            bool has_wildcard = slice_has_byte(wanted, '*') || slice_has_byte(wanted, '#');
            buffer_printf(misfit, "word %zu is '%.*s', not '%.*s'%s", number, SLICE_ARGS(word),
                          SLICE_ARGS(wanted),
                          has_wildcard ? "; * and # are wildcards only as whole words" : "");
            return;
        }
    }
    if (key.has_more)
        buffer_printf(misfit, "'%.*s' is left over, and only # stands for more than one word",
                      SLICE_ARGS(key.rest));
}

static bool explain(const struct binding *binding, struct inquiry *inquiry)
{
    struct buffer misfit = {0};
    find_misfit(words_of(binding->key), words_of(inquiry->key), &misfit);
    bool fits = misfit.size == 0;
    buffer_printf(&inquiry->words, "the key '%.*s' %s '%.*s'%s%.*s", SLICE_ARGS(inquiry->key),
                  fits ? "fits" : "doesn't fit", SLICE_ARGS(binding->key), fits ? "" : ": ",
                  SLICE_ARGS(buffer_slice(&misfit)));
    buffer_free(&misfit);
    return fits;
}

const struct exchange_type exchange_type_topic = {
    .name = "topic",
    .heeds_key = true,
    .add = add,
    .remove = remove_binding,
    .route = route,
    .explain = explain,
};
