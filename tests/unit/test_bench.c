#include <stdlib.h>

#include "amqp/frame.h"
#include "base/memory.h"
#include "bench/acks.h"
#include "bench/latencies.h"
#include "bench/ledger.h"
#include "support/unit.h"

enum {
    WORDS_MAX = 16
};

/* Splits `line` at spaces. Options that hold text would dangle, so the tests use none. */
static bool parse(const char *line, struct bench_options *options, struct error *error)
{
    char *words = memory_format("bench %s", line);
    char *argv[WORDS_MAX];
    int argc = 0;
    char *rest = NULL;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        argv[argc++] = word;
    bool ok = bench_options_parse(argc, argv, options, error);
    free(words);
    return ok;
}

struct books {
    struct bench_options options;
    struct ledger ledger;
    struct error error;
};

static void open_books(struct books *books, const char *line)
{
    assert_true(parse(line, &books->options, &books->error));
    ledger_init(&books->ledger, &books->options);
}

static bool deliver(struct books *books, size_t queue, uint16_t publisher, uint64_t sequence)
{
    struct bench_event delivery = {.size_bytes = books->options.size_bytes,
                                   .stamp = {.publisher = publisher, .sequence = sequence}};
    return ledger_deliver(&books->ledger, queue, &delivery, &books->error);
}

static bool confirm(struct books *books, uint64_t first, uint64_t end)
{
    return ledger_confirm(&books->ledger, 0, (struct range){first, end}, &books->error);
}

static uint64_t score(const struct books *books)
{
    return ledger_score(&books->ledger, (struct ledger_totals){0}, books->ledger.totals);
}

TEST(only_the_message_that_is_due_is_accepted)
{
    struct books books;
    open_books(&books, "--publishers 2 --queues 2");
    ledger_send(&books.ledger, 0, 2);

    assert_false(deliver(&books, 0, 0, 1));
    assert_contains(books.error.message, "message 1 of publisher 0: arrived before message 0");
    assert_true(deliver(&books, 0, 0, 0));
    assert_false(deliver(&books, 0, 0, 0));
    assert_contains(books.error.message, "arrived again");
    assert_false(deliver(&books, 1, 0, 1));
    assert_contains(books.error.message, "was not sent to this queue");
    assert_false(deliver(&books, 0, 2, 0));
    assert_contains(books.error.message, "was not sent to this queue");
    assert_true(deliver(&books, 0, 0, 1));
    assert_false(deliver(&books, 0, 0, 2));
    assert_contains(books.error.message, "never sent");

    assert_int_equal(score(&books), 2);
    ledger_free(&books.ledger);
}

TEST(consumers_of_one_queue_get_each_message_once_and_in_order)
{
    struct books books;
    open_books(&books, "--consumers 2");
    ledger_send(&books.ledger, 0, 200);
    assert_true(deliver(&books, 1, 0, 130));
    assert_false(deliver(&books, 0, 0, 130));
    assert_contains(books.error.message, "arrived again");
    for (uint64_t sequence = 0; sequence < 129; sequence++)
        assert_true(deliver(&books, 0, 0, sequence));
    assert_int_equal(ledger_awaited_deliveries(&books.ledger), 70);

    assert_false(deliver(&books, 1, 0, 3));
    assert_contains(books.error.message, "arrived again");
    assert_false(deliver(&books, 1, 0, 129));
    assert_contains(books.error.message, "arrived after message 130");
    assert_false(deliver(&books, 1, 0, 200));
    assert_contains(books.error.message, "never sent");
    ledger_free(&books.ledger);
}

TEST(shuffled_acks_name_each_delivery_once)
{
    struct bench_options options;
    assert_true(parse("--prefetch 50 --ack-shuffle 50", &options, &(struct error){0}));
    struct bench_client client = {.options = &options, .driver = options.url.driver};
    struct bench_acks acks = {0};
    for (uint64_t tag = 1; tag <= 60; tag++) {
        assert_int_equal(client.wire.output.size > 0, tag > 50);
        bench_acks_owe(&acks, &client, tag);
    }
    bench_acks_pay(&acks, &client);

    uint64_t seen = 0;
    size_t overtaken = 0;
    struct reader output = reader_of(buffer_slice(&client.wire.output));
    for (struct amqp_frame frame; amqp_frame_read(&output, KIB, &frame) == AMQP_FRAME_COMPLETE;) {
        struct reader fields = reader_of(frame.payload);
        assert_int_equal(read_be32(&fields), AMQP_BASIC_ACK);
        uint64_t bit = UINT64_C(1) << read_be64(&fields);
        assert_int_equal(read_u8(&fields), 0);
        assert_false(seen & bit);
        overtaken += seen > bit;
        seen |= bit;
    }
    assert_int_equal(seen, (UINT64_C(1) << 61) - 2);
    assert_true(overtaken > 30);
    bench_acks_free(&acks);
    buffer_free(&client.wire.output);
}

TEST(a_message_is_in_flight_until_every_queue_has_delivered_it)
{
    struct books books;
    open_books(&books, "--fanout --queues 2 --in-flight 1");
    assert_int_equal(ledger_room(&books.ledger, 0), 1);
    ledger_send(&books.ledger, 0, 1);
    assert_int_equal(score(&books), 0);

    assert_true(deliver(&books, 1, 0, 0));
    assert_int_equal(ledger_room(&books.ledger, 0), 0);
    assert_int_equal(ledger_awaited_deliveries(&books.ledger), 1);
    assert_true(deliver(&books, 0, 0, 0));
    assert_int_equal(ledger_room(&books.ledger, 0), 1);
    assert_int_equal(score(&books), 2);
    ledger_free(&books.ledger);
}

TEST(with_confirms_a_message_counts_once_both_confirmed_and_received)
{
    struct books books;
    open_books(&books, "--confirms 3");
    ledger_send(&books.ledger, 0, 3);
    assert_true(deliver(&books, 0, 0, 0));
    assert_true(deliver(&books, 0, 0, 1));
    assert_int_equal(score(&books), 0);
    assert_int_equal(ledger_room(&books.ledger, 0), 0);

    assert_true(confirm(&books, 1, 2));
    assert_int_equal(ledger_room(&books.ledger, 0), 1);
    assert_true(confirm(&books, 0, 3));
    assert_int_equal(ledger_awaited_confirms(&books.ledger), 0);
    assert_int_equal(score(&books), 2);

    assert_false(confirm(&books, 3, 4));
    ledger_free(&books.ledger);
}

TEST(a_count_is_shared_among_the_publishers)
{
    struct books books;
    open_books(&books, "--count 7 --publishers 3");
    assert_int_equal(ledger_room(&books.ledger, 0), 3);
    assert_int_equal(ledger_room(&books.ledger, 1), 2);
    assert_int_equal(ledger_room(&books.ledger, 2), 2);
    ledger_free(&books.ledger);
}

TEST(the_default_window_never_holds_back_confirms)
{
    struct bench_options options;
    struct error error;
    assert_true(parse("--size 65536 --confirms 1000", &options, &error));
    assert_true(options.in_flight >= 1000);
}

TEST(bad_options_are_named)
{
    static const char *const examples[][2] = {
        {"--sise 20", "unknown option \"--sise\""},
        {"--size", "--size needs a value"},
        {"--size 15", "from 16 to"},
        {"--size=-20", "--size is \"-20\""},
        {"--count 99999999999999999999", "use a whole number"},
        {"--duration nan", "use a number of seconds"},
        {"--json=yes", "--json takes no value"},
        {"--relay --confirms 1", "--confirms doesn't go with --relay"},
        {"--relay --idle 1", "--relay doesn't go with --idle"},
        {"--count 1 --duration 1", "--duration doesn't go with --count"},
        {"--prefetch 5 --ack-every 6", "needs a --prefetch"},
        {"--prefetch 5 --ack-shuffle 6", "needs a --prefetch"},
        {"--prefetch 5 --ack-shuffle 2 --ack-every 2", "doesn't go with --ack-every"},
        {"--prefetch 5 --ack-shuffle 2 --url stomp://host", "needs an AMQP --url"},
        {"--ca file", "--ca needs a --url with amqps://"},
        {"--churn --size 20", "--size doesn't go with --churn"},
        {"--queues 2 --consumers 30000", "--queues times --consumers"},
        {"--publishers 5000 --consumers 5000", "--publishers times the consumers"},
        {"--url stomp://host --fanout --consumers 2", "share nothing"},
        {"--relay --protocol amqps", "use amqp or stomp"},
        {"--queues 2", "needs as many --publishers"},
        {"--fill 1", "--fill needs --name"},
        {"--url stomp://host --fill 1 --name a --fanout", "a topic keeps no backlog"},
        {"--relay --protocol mqtt", "use amqp or stomp"},
        {"--protocol stomp", "--protocol goes only with --relay"},
        {"--url http://host", "must look like amqp://"},
        {"--url amqp://", "the host is missing"},
        {"--url amqp://host:65536", "the port must be"},
        {"--url amqp://host/%2", "the virtual host has a bad %XX escape"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct bench_options options;
        struct error error;
        assert_false(parse(examples[i][0], &options, &error));
        assert_contains(error.message, examples[i][1]);
    }
}

TEST(urls_have_defaults_and_escapes)
{
    struct bench_url url;
    struct error error;
    assert_true(bench_url_parse("amqp://host", &url, &error));
    assert_string_equal(url.user, "guest");
    assert_string_equal(url.vhost, "/");
    assert_int_equal(url.port, 5672);
    assert_true(bench_url_parse("stomp://host", &url, &error));
    assert_int_equal(url.port, 61613);

    assert_true(bench_url_parse("amqp://a%3Ab:c:d@e@[::1]:99/f%2Fg", &url, &error));
    assert_string_equal(url.user, "a:b");
    assert_string_equal(url.password, "c:d@e");
    assert_string_equal(url.host, "::1");
    assert_int_equal(url.port, 99);
    assert_string_equal(url.vhost, "f/g");
}

TEST(percentiles_are_at_most_one_percent_high)
{
    struct latencies *histogram = memory_zalloc(sizeof *histogram);
    assert_int_equal(latencies_percentile(histogram, 50), 0);
    for (uint64_t i = 1; i <= 1000; i++)
        latencies_add(histogram, i * 1000);
    assert_in_range(latencies_percentile(histogram, 50), 500000, 505000);
    assert_in_range(latencies_percentile(histogram, 99), 990000, 999900);
    assert_int_equal(latencies_percentile(histogram, 100), 1000000);

    latencies_add(histogram, UINT64_MAX);
    assert_int_equal(latencies_percentile(histogram, 100), UINT64_MAX);
    free(histogram);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_message_that_is_due_is_accepted),
        cmocka_unit_test(consumers_of_one_queue_get_each_message_once_and_in_order),
        cmocka_unit_test(shuffled_acks_name_each_delivery_once),
        cmocka_unit_test(a_message_is_in_flight_until_every_queue_has_delivered_it),
        cmocka_unit_test(with_confirms_a_message_counts_once_both_confirmed_and_received),
        cmocka_unit_test(a_count_is_shared_among_the_publishers),
        cmocka_unit_test(the_default_window_never_holds_back_confirms),
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(urls_have_defaults_and_escapes),
        cmocka_unit_test(percentiles_are_at_most_one_percent_high),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
