/* A binding's key is a pattern, as in topic_pattern.h. The patterns form a trie, which is walked
 * with a set of states and not by backtracking, so that no match can take exponential time. */
#include "broker/exchange.h"
#include "broker/topic_pattern.h"

/* A large trie is slow by its misses in the cache, so a match touches little. The word that tells
 * a pattern from all others keeps the words after it as its tail, in place of children:
 *
 *     a.b.c.d alone       a (tail b.c.d)
 *     with a.b.x.y        a -> b -> c (tail d)
 *                                -> x (tail y)
 *
 * A tail that was unfolded stays so when the second pattern goes. */
struct node {
    struct node *parent;
    struct list bindings;
    struct map *others; /* the rest of the children with an ordinary word; NULL if there is none */
    struct node *first; /* one of them, which costs no lookup */
    struct node *star;
    struct node *hash;
    struct destination *only_destination; /* if it has just one binding, to spare reading that */
    uint64_t entered_at; /* the last step that made it a state, or found its tail to fit */
    uint32_t word_size;
    uint32_t tail_size;
    bool has_tail;
    bool is_hash;
    uint8_t bytes[]; /* the word, then the tail */
};

DEFINE_DEQUE(states, struct node *);

struct trie {
    struct node *root;
    uint64_t step;       /* counts keys and their words, so that no mark on a node needs clearing */
    uint64_t first_step; /* of the key that is being routed */
    struct states states;
};

/* A tail is matched without backtracking, so neither its node nor any word but its last is `#`. */
static bool can_be_tail(struct slice word, struct words after)
{
    struct slice all_but_last = slice_of(after.rest.data, after.rest.size - (after.rest.size > 0));
    return after.has_more && !slice_equals(word, SLICE("#")) && !slice_has_byte(all_but_last, '#');
}

static struct node *node_new(struct node *parent, struct slice word, struct words after)
{
    bool has_tail = can_be_tail(word, after);
    struct slice tail = has_tail ? after.rest : SLICE("");
    struct node *node = memory_alloc(sizeof *node + word.size + tail.size);
    *node = (struct node){.parent = parent,
                          .word_size = (uint32_t)word.size,
                          .tail_size = (uint32_t)tail.size,
                          .has_tail = has_tail,
                          .is_hash = slice_equals(word, SLICE("#"))};
    list_init(&node->bindings);
    uint8_t *cursor = node->bytes;
    slice_copy_to(&cursor, word);
    slice_copy_to(&cursor, tail);
    return node;
}

static struct slice word_of(const struct node *node)
{
    return slice_of(node->bytes, node->word_size);
}

static struct words tail_of(const struct node *node)
{
    return (struct words){slice_of(node->bytes + node->word_size, node->tail_size), node->has_tail};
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

static struct node *open_child(struct node *node, struct slice word, struct words after)
{
    struct node **slot = wildcard_slot(node, word);
    if (node->is_hash && slot == &node->hash)
        return node; /* `#.#` is `#` */
    struct node *child = slot ? *slot : find_ordinary_child(node, word);
    if (child)
        return child;
    child = node_new(node, word, after);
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

static void note_only_destination(struct node *node)
{
    struct list *first = node->bindings.next;
    bool has_one = first != &node->bindings && first->next == &node->bindings;
    node->only_destination =
        has_one ? CONTAINER_OF(first, struct binding, index_link)->destination : NULL;
}

static void hang_binding(struct node *node, struct binding *binding)
{
    list_append(&node->bindings, &binding->index_link);
    binding->index_node = node;
    note_only_destination(node);
}

/* Returns the node that it hung on. */
static struct node *unhang_binding(struct binding *binding)
{
    list_remove(&binding->index_link);
    note_only_destination(binding->index_node);
    return binding->index_node;
}

/* Makes way for a second pattern: the tail's first word becomes a child, with the bindings. */
static void unfold_tail(struct node *node)
{
    struct words tail = tail_of(node);
    struct slice word = {0};
    words_next(&tail, &word);
    node->has_tail = false;
    struct node *child = open_child(node, word, tail);
    list_for_each(link, &node->bindings) {
        struct binding *binding = CONTAINER_OF(link, struct binding, index_link);
        unhang_binding(binding);
        hang_binding(child, binding);
    }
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
        trie->root = node_new(NULL, SLICE(""), words_of(SLICE("")));
    }
    struct node *node = trie->root;
    struct words words = words_of(binding->key);
    for (struct slice word; words_next(&words, &word);) {
        node = open_child(node, word, words);
        if (!node->has_tail)
            continue;
        if (words.has_more && slice_equals(words.rest, tail_of(node).rest))
            break;
        unfold_tail(node);
    }
    hang_binding(node, binding);
}

static bool is_bare(const struct node *node)
{
    return list_is_empty(&node->bindings) && !node->first && !node->others && !node->star &&
           !node->hash;
}

static void remove_binding(struct exchange *exchange, struct binding *binding)
{
    struct node *node = unhang_binding(binding);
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

static bool tail_fits(struct words tail, struct words key)
{
    for (struct slice wanted, word; words_next(&tail, &wanted);) {
        if (slice_equals(wanted, SLICE("#")))
            return true;
        if (!words_next(&key, &word) || !word_fits(wanted, word))
            return false;
    }
    return !key.has_more;
}

static inline void reach(struct node *node, struct routing *routing)
{
    if (node->only_destination)
        routing_reach(routing, node->only_destination);
    else
        bindings_reach(&node->bindings, routing);
}

/* A child with a tail is decided at once, by the words of the key that come `after` its own. */
static inline void step_to(struct trie *trie, struct node *child, struct words after,
                           struct routing *routing)
{
    if (!child || !child->has_tail) {
        enter(trie, child);
    } else if (child->entered_at < trie->first_step && tail_fits(tail_of(child), after)) {
        child->entered_at = trie->step;
        reach(child, routing);
    }
}

static void prefetch_children(const struct states *states, struct slice word)
{
    for (size_t i = 0; i < states_count(states); i++) {
        const struct node *node = *states_at(states, i);
        if (node->others)
            map_prefetch(node->others, word);
    }
}

static void route(struct exchange *exchange, const struct message *message, struct slice key,
                  struct routing *routing)
{
    (void)message;
    struct trie *trie = exchange->index;
    if (!trie)
        return;
    trie->first_step = ++trie->step;
    enter(trie, trie->root);
    struct words words = words_of(key);
    for (struct slice word; states_count(&trie->states) > 0 && words_next(&words, &word);) {
        trie->step++;
        prefetch_children(&trie->states, word);
        for (size_t left = states_count(&trie->states); left > 0; left--) {
            struct node *node = states_pop_first(&trie->states);
            step_to(trie, find_ordinary_child(node, word), words, routing);
            step_to(trie, node->star, words, routing);
            if (node->is_hash)
                enter(trie, node);
        }
    }
    while (states_count(&trie->states) > 0)
        reach(states_pop_first(&trie->states), routing);
}

static bool explain(const struct binding *binding, struct inquiry *inquiry)
{
    return topic_pattern_explain(binding->key, inquiry->key, &inquiry->words);
}

const struct exchange_type exchange_type_topic = {
    .name = "topic",
    .heeds_key = true,
    .add = add,
    .remove = remove_binding,
    .route = route,
    .explain = explain,
};
