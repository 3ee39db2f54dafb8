/* What a message and a declaration carry: field tables, properties, selectors, topic patterns. */
#include "broker/arguments.h"
#include "broker/vhost.h"
#include "message/deaths.h"
#include "message/directions.h"
#include "message/properties.h"
#include "message/selector.h"
#include "stomp/translation.h"
#include "support/fuzz.h"

enum {
    KEY_MAX_BYTES = UINT8_MAX
};

static void check_copying(struct slice table)
{
    struct buffer copy = {0};
    struct buffer text = {0};
    struct reader entries = reader_of(table);
    struct slice name;
    for (struct field field; table_next(&entries, &name, &field);) {
        table_put_field(&copy, name, field);
        field_describe(&text, field);
        assert(field_equals(field, field) || field.kind == FIELD_FLOAT);
    }
    assert(slice_equals(buffer_slice(&copy), table));
    buffer_free(&text);
    buffer_free(&copy);
}

static void check_sorting(struct slice table)
{
    struct buffer once = {0};
    struct buffer twice = {0};
    table_put_sorted(&once, table);
    table_put_sorted(&twice, buffer_slice(&once));
    assert(once.size == table.size && slice_equals(buffer_slice(&once), buffer_slice(&twice)));
    buffer_free(&twice);
    buffer_free(&once);
}

static void read_as_arguments(struct slice table)
{
    struct error error;
    struct vhost vhost = {.name = SLICE("/")};
    struct subject subject = {ARGUMENTS_OF_CONSUMER, SLICE("q"), &vhost};
    arguments_check(&subject, table, &error);
    subject.scope = ARGUMENTS_OF_EXCHANGE;
    if (arguments_check(&subject, table, &error))
        terms_alternate_exchange(&(struct term_sources){.arguments = table});
    subject.scope = arguments_queue_scope(table);
    if (!arguments_check(&subject, table, &error))
        return;
    arguments_match(&subject, table, SLICE(""), &error);
    assert(arguments_match(&subject, table, table, &error));
    terms_of_queue(&(struct term_sources){.arguments = table}, &(struct queue_terms){0});
    terms_of_stream(&(struct term_sources){.arguments = table});
}

static void fuzz_table(struct slice table)
{
    if (!table_validate(table, &(struct error){0}))
        return;
    check_copying(table);
    check_sorting(table);
    read_as_arguments(table);
}

static struct message *kill_in(struct message *message, struct slice queue,
                               enum death_reason reason)
{
    struct buffer properties = {0};
    deaths_put_properties(&properties, message, &(struct death){queue, reason, 1000, 100});
    assert(properties_validate(buffer_slice(&properties), &(struct error){0}));
    struct message *dead = message_with_properties(message, buffer_slice(&properties));
    dead->has_died = true;
    assert(deaths_would_cycle(dead, queue) == (reason != DEATH_REJECTED));
    buffer_free(&properties);
    message_unref(message);
    return dead;
}

static void check_deaths(struct slice properties)
{
    struct buffer headers = {0};
    struct message *message = memory_check(message_new(SLICE("x"), SLICE("key"), properties, 0));
    assert(directions_delay_ms(message) <= DURATION_MAX_MS);
    message = kill_in(message, SLICE("a"), DEATH_EXPIRED);
    message = kill_in(message, SLICE("b"), DEATH_REJECTED);
    message = kill_in(message, SLICE("a"), DEATH_EXPIRED);
    deaths_put_shortened(&headers, message, 1);
    assert(headers.size > 0 && table_validate(buffer_slice(&headers), &(struct error){0}));
    buffer_free(&headers);
    message_unref(message);
}

/* Whatever a publisher wrote, it must not end a subscriber's header or frame. */
static void check_translation(struct slice properties, enum stomp_version version)
{
    struct translation_memo memo = {0};
    struct reader lines = reader_of(translate_to_headers(&memo, version, properties, false));
    while (lines.left > 0) {
        struct slice line = fuzz_read_line(&lines);
        assert(slice_has_byte(line, ':') && line.data[0] != ':' && !slice_has_byte(line, '\0'));
    }
    buffer_free(&memo.properties);
    buffer_free(&memo.headers);
}

static void fuzz_properties(struct slice properties)
{
    struct error error;
    if (!properties_validate(properties, &error))
        return;
    struct property_values values;
    struct buffer copy = {0};
    properties_read(properties, &values);
    properties_put(&copy, &values);
    assert(slice_equals(buffer_slice(&copy), properties));
    buffer_free(&copy);

    for (enum stomp_version version = STOMP_1_0; version <= STOMP_1_2; version++)
        check_translation(properties, version);
    if (directions_check(properties, &error))
        check_deaths(properties);
}

/* A selector on one line, then properties. */
static void fuzz_selector(struct slice input)
{
    struct reader reader = reader_of(input);
    struct slice text = fuzz_read_line(&reader);
    struct slice properties = read_rest(&reader);
    struct error error;
    struct selector *selector = selector_new(text, &error);
    if (!selector)
        return;
    if (!properties_validate(properties, &error))
        properties = SLICE("\0\0");
    assert(slice_equals(selector_text(selector), text));
    bool matches = selector_matches(selector, properties);
    selector_free(selector);

    struct buffer opposite = {0};
    buffer_printf(&opposite, "NOT (");
    put_bytes(&opposite, text);
    buffer_printf(&opposite, ")");
    selector = selector_new(buffer_slice(&opposite), &error);
    assert(!(selector && selector_matches(selector, properties) && matches));
    selector_free(selector);
    buffer_free(&opposite);
}

static size_t split_words(struct slice text, struct slice *words)
{
    size_t count = 0;
    for (struct reader rest = reader_of(text); text.size > 0 && !rest.failed;)
        words[count++] = read_past(&rest, SLICE("."));
    return count;
}

/* By another method than the broker's. `fits[n]` is whether the pattern so far matches n words. */
static bool topic_matches(struct slice pattern, struct slice key)
{
    struct slice parts[KEY_MAX_BYTES + 1];
    struct slice words[KEY_MAX_BYTES + 1];
    size_t part_count = split_words(pattern, parts);
    size_t word_count = split_words(key, words);
    bool fits[KEY_MAX_BYTES + 2] = {true};
    for (size_t i = 0; i < part_count; i++) {
        if (slice_equals(parts[i], SLICE("#"))) {
            for (size_t n = 1; n <= word_count; n++)
                fits[n] |= fits[n - 1];
            continue;
        }
        bool is_star = slice_equals(parts[i], SLICE("*"));
        for (size_t n = word_count; n > 0; n--)
            fits[n] = fits[n - 1] && (is_star || slice_equals(parts[i], words[n - 1]));
        fits[0] = false;
    }
    return fits[word_count];
}

static struct slice read_key(struct reader *input)
{
    struct slice line = fuzz_read_line(input);
    return slice_of(line.data, MIN(line.size, (size_t)KEY_MAX_BYTES));
}

/* A routing key, then patterns, one to a line. */
static void fuzz_topic(struct slice input)
{
    struct reader lines = reader_of(input);
    struct slice key = read_key(&lines);
    struct exchange *exchange =
        exchange_new(NULL, 1, &exchange_type_topic, &(struct exchange_declaration){0});
    struct destination queues[8];
    struct binding *bindings[COUNT_OF(queues)];
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        queues[i] = (struct destination){.id = i, .is_queue = true};
        list_init(&queues[i].bindings);
        bindings[i] = binding_new(exchange, &queues[i], read_key(&lines), SLICE(""));
        binding_attach(bindings[i]);
    }
    struct routing routing = {0};
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        routing_begin(&routing);
        exchange->type->route(exchange, NULL, key, &routing);
        assert((queues[i].reached_by == routing.serial) == topic_matches(bindings[i]->key, key));
        binding_detach(bindings[i]);
    }
    routing_free(&routing);
    exchange_free(exchange);
}

void fuzz_message(struct slice input)
{
    static const struct fuzz_choice choices[] = {
        {'t', fuzz_table},
        {'p', fuzz_properties},
        {'s', fuzz_selector},
        {'k', fuzz_topic},
    };
    fuzz_choose(choices, COUNT_OF(choices), input);
}
