/* The topic trie and its explanations against the plainest possible matcher. */
#include "broker/exchange.h"
#include "support/unit.h"

enum {
    BINDINGS_MAX = 40,
    WORDS_MAX = 5,
};

struct phrase {
    const char *words[WORDS_MAX];
    size_t count;
};

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool matches(const struct phrase *pattern, size_t p, const struct phrase *key, size_t k)
{
    if (p == pattern->count)
        return k == key->count;
    const char *word = pattern->words[p];
    if (strcmp(word, "#") == 0)
        return matches(pattern, p + 1, key, k) ||
               (k < key->count && matches(pattern, p, key, k + 1));
    return k < key->count && (strcmp(word, "*") == 0 || strcmp(word, key->words[k]) == 0) &&
           matches(pattern, p + 1, key, k + 1);
}

static struct phrase random_phrase(uint64_t *seed, struct buffer *text)
{
    static const char *const words[] = {"a", "b", "", "*", "#", "a#"};
    struct phrase phrase = {.count = unit_random(seed, WORDS_MAX + 1)};
    text->size = 0;
    for (size_t i = 0; i < phrase.count; i++) {
        phrase.words[i] = words[unit_random(seed, COUNT_OF(words))];
        buffer_printf(text, "%s%s", i > 0 ? "." : "", phrase.words[i]);
    }
    if (text->size == 0)
        phrase.count = 0;
    return phrase;
}

static void route(struct exchange *exchange, struct slice key, struct routing *routing)
{
    struct message *message = message_new(SLICE(""), key, SLICE(""), 0);
    routing_begin(routing);
    exchange->type->route(exchange, message, key, routing);
    message_unref(message);
}

static bool is_explained_as_fitting(const struct binding *binding, struct slice key)
{
    struct inquiry inquiry = {.key = key};
    bool fits = binding->source->type->explain(binding, &inquiry);
    buffer_free(&inquiry.words);
    return fits;
}

static void compare_while_bindings_come_and_go(size_t count)
{
    uint64_t seed = 1;
    struct exchange *exchange =
        exchange_new(NULL, 1, &exchange_type_topic, &(struct exchange_declaration){0});
    struct destination queues[BINDINGS_MAX];
    struct binding *bindings[BINDINGS_MAX] = {NULL};
    struct phrase patterns[BINDINGS_MAX];
    struct routing routing = {0};
    struct buffer text = {0};
    for (size_t step = 0; step < 20000; step++) {
        size_t i = step < count ? step : unit_random(&seed, count);
        if (bindings[i])
            binding_detach(bindings[i]);
        queues[i] = (struct destination){.id = i, .is_queue = true};
        list_init(&queues[i].bindings);
        patterns[i] = random_phrase(&seed, &text);
        bindings[i] = binding_new(exchange, &queues[i], buffer_slice(&text), SLICE(""));
        binding_attach(bindings[i]);

        struct phrase key = random_phrase(&seed, &text);
        routing.match_count = 0;
        route(exchange, buffer_slice(&text), &routing);
        assert_int_equal(routing.match_count, destinations_count(&routing.queues));
        for (size_t j = 0; j < count && bindings[j]; j++)
            assert_int_equal(queues[j].reached_by == routing.serial,
                             matches(&patterns[j], 0, &key, 0));
        assert_int_equal(is_explained_as_fitting(bindings[i], buffer_slice(&text)),
                         matches(&patterns[i], 0, &key, 0));
    }
    for (size_t i = 0; i < count; i++)
        binding_detach(bindings[i]);
    assert_null(exchange->index);
    exchange_free(exchange);
    routing_free(&routing);
    buffer_free(&text);
}

TEST(it_agrees_with_backtracking_where_patterns_share_their_paths)
{
    compare_while_bindings_come_and_go(BINDINGS_MAX);
}

TEST(it_agrees_with_backtracking_where_most_patterns_end_in_a_tail)
{
    compare_while_bindings_come_and_go(4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_backtracking_where_patterns_share_their_paths),
        cmocka_unit_test(it_agrees_with_backtracking_where_most_patterns_end_in_a_tail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
