/* Policies and operator policies. */
#include <stdio.h>

#include "broker/policy.h"
#include "broker/rules.h"
#include "broker/stream.h"
#include "support/scene.h"
#include "support/unit.h"

#define TO_DEAD "dead-letter-exchange= dead-letter-routing-key=dead"

/* By default it is "p", for the queue "q". */
struct draft {
    const char *definition;
    const char *name;
    const char *pattern;
    const char *apply_to;
    int64_t priority;
    bool is_operator;
};

static bool try_set(struct scene *scene, struct draft draft, struct error *error)
{
    struct buffer table = {0};
    table_put_text(&table, draft.definition);
    struct policy_declaration declaration = {
        .is_operator = draft.is_operator,
        .name = slice_of_text(draft.name ? draft.name : "p"),
        .pattern = slice_of_text(draft.pattern ? draft.pattern : "^q$"),
        .apply_to = slice_of_text(draft.apply_to ? draft.apply_to : "all"),
        .priority = draft.priority,
        .definition = buffer_slice(&table),
    };
    bool is_set = policy_set(scene->client.vhost, &declaration, error);
    buffer_free(&table);
    return is_set;
}

static void set(struct scene *scene, struct draft draft)
{
    struct error error;
    if (!try_set(scene, draft, &error))
        fail_msg("%s", error.message);
}

static void define(struct scene *scene, const char *definition)
{
    set(scene, (struct draft){.definition = definition});
}

static void unset(struct scene *scene, const char *name)
{
    assert_true(policy_delete(scene->client.vhost, false, slice_of_text(name)));
}

static void crash(struct scene *scene)
{
    scene_sync(scene);
    scene_restart(scene, rig_cut_power, 0);
}

static uint64_t max_length_of(struct scene *scene, const char *name)
{
    const struct rules *rules = scene_queue(scene, name)->rules;
    return rules ? rules->terms.max_length : UNLIMITED;
}

SCENE_TEST(an_invalid_policy_is_refused_with_its_reason_and_changes_nothing)
{
    static const struct {
        struct draft draft;
        const char *reason;
    } cases[] = {
        {{.definition = ""}, "its definition is empty"},
        {{.definition = "max-length=1", .name = ""}, "its name must have 1 to 255 bytes"},
        {{.definition = "max-length=1", .pattern = "("}, "its pattern"},
        {{.definition = "max-length=1", .apply_to = "topics"}, "can't apply to 'topics'"},
        {{.definition = "max-length=1 ha-mode=all"}, "'ha-mode': a policy can't set it"},
        {{.definition = "x-max-length=1"}, "a policy can't set it"},
        {{.definition = "max-priority=5"}, "a policy can't set it"},
        {{.definition = "queue-type=quorum"}, "a policy can't set it"},
        {{.definition = "retry-delay=1", .is_operator = true}, "an operator policy can't set it"},
        {{.definition = "max-length=many"}, "expected integer, got longstr"},
        {{.definition = "max-length=-1"}, "use 0 or more"},
        {{.definition = "expires=0"}, "unsupported value '0'"},
        {{.definition = "overflow=spill"}, "use drop-head or"},
        {{.definition = "retry-multiplier=0.5"}, "a number from 1 to 1000"},
        {{.definition = "cache-size=1000001"}, "use 1 to 1000000"},
        {{.definition = "max-age=7"}, "expected longstr"},
    };
    scene_declare(scene, "q", "");
    define(scene, "max-length=9");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_false(try_set(scene, cases[i].draft, &error));
        assert_int_equal(error.code, REFUSED_PRECONDITION);
        assert_contains(error.message, cases[i].reason);
    }
    crash(scene);
    assert_int_equal(max_length_of(scene, "q"), 9);
}

SCENE_TEST(their_number_is_bounded_by_kind)
{
    struct error error;
    for (int i = 0; i < POLICIES_MAX; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        set(scene, (struct draft){.definition = "max-length=1", .name = name});
    }
    assert_false(try_set(scene, (struct draft){.definition = "max-length=1"}, &error));
    set(scene, (struct draft){.definition = "max-length=2", .name = "7"});
    set(scene, (struct draft){.definition = "max-length=2", .is_operator = true});
}

SCENE_TEST(the_lowest_limit_wins_wherever_it_comes_from)
{
    static const char *const lengths[] = {"x-max-length=1", "x-max-length=2", "x-max-length=3"};
    for (size_t i = 0; i < 3; i++) {
        scene_declare(scene, "q", lengths[i]);
        define(scene, lengths[(i + 1) % 3] + 2);
        set(scene, (struct draft){.definition = lengths[(i + 2) % 3] + 2, .is_operator = true});
        assert_int_equal(max_length_of(scene, "q"), 1);
        crash(scene);
        assert_int_equal(max_length_of(scene, "q"), 1);
        scene_delete(scene, "q");
    }
}

SCENE_TEST(of_other_terms_the_argument_wins_and_then_the_operator)
{
    define(scene, "overflow=reject-publish-dlx retry-delay=5");
    set(scene, (struct draft){.definition = "overflow=reject-publish", .is_operator = true});
    const struct queue_terms *terms = &scene_declare(scene, "q", "")->rules->terms;
    assert_int_equal(terms->overflow, OVERFLOW_REJECT_PUBLISH);
    assert_int_equal(terms->retry_delay_ms, 5);
    assert_true(policy_delete(scene->client.vhost, true, SLICE("p")));
    assert_false(policy_delete(scene->client.vhost, true, SLICE("p")));
    assert_int_equal(terms->overflow, OVERFLOW_REJECT_PUBLISH_DLX);
    scene_delete(scene, "q");
    terms = &scene_declare(scene, "q", "x-overflow=drop-head x-retry-delay=9")->rules->terms;
    assert_int_equal(terms->overflow, OVERFLOW_DROP_HEAD);
    assert_int_equal(terms->retry_delay_ms, 9);
}

SCENE_TEST(only_the_highest_applies_and_the_next_takes_over)
{
    set(scene, (struct draft){.definition = "max-length=1", .name = "low", .priority = -5});
    scene_declare(scene, "q", "");
    set(scene, (struct draft){.definition = "max-length=3", .name = "b"});
    set(scene, (struct draft){.definition = "max-length=2", .name = "a"});
    set(scene, (struct draft){.definition = "max-length=0", .pattern = "^r", .priority = 9});
    set(scene, (struct draft){.definition = "expires=999999", .name = "high", .priority = 1});
    static const char *const names[] = {"high", "a", "b", "low"};
    static const uint64_t lengths[] = {UNLIMITED, 2, 3, 1};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(max_length_of(scene, "q"), lengths[i]);
        crash(scene);
        assert_int_equal(max_length_of(scene, "q"), lengths[i]);
        unset(scene, names[i]);
    }
    assert_int_equal(max_length_of(scene, "q"), UNLIMITED);
}

SCENE_TEST(apply_to_chooses_the_kinds)
{
    static const char *const targets[] = {"all",           "queues",  "classic_queues",
                                          "quorum_queues", "streams", "exchanges"};
    static const unsigned expected[] = {0xF, 0x7, 0x1, 0x2, 0x4, 0x8};
    scene_declare(scene, "a-classic", "");
    scene_declare(scene, "a-quorum", "x-queue-type=quorum");
    const struct stream *stream = scene_declare(scene, "a-stream", "x-queue-type=stream")->stream;
    scene_declare_exchange(scene, "a-exchange", "direct", "");
    const struct exchange *exchange = map_get(&scene->client.vhost->exchanges, SLICE("a-exchange"));
    size_t definition_count = scene_definition_count(scene);
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        set(scene, (struct draft){.definition = "max-length=1 max-age=1h alternate-exchange=x",
                                  .pattern = "^a-",
                                  .apply_to = targets[i]});
        unsigned found = (max_length_of(scene, "a-classic") == 1) |
                         (max_length_of(scene, "a-quorum") == 1) << 1 |
                         (stream->limits.max_age_ms == HOUR_MS) << 2 |
                         (exchange->alternate.data != NULL) << 3;
        assert_int_equal(found, expected[i]);
        assert_int_equal(scene_definition_count(scene), definition_count + 1);
    }
}

SCENE_TEST(limits_reach_a_backlog_that_is_only_on_disk)
{
    scene_declare(scene, "dead", "");
    scene_declare(scene, "q", "");
    scene_fill(scene, "q", 0, 20000);
    scene_wait(scene, MINUTE_MS);
    scene_fill(scene, "q", 20000, 20100);
    crash(scene);
    define(scene, "max-length=10000 " TO_DEAD);
    scene_drain(scene, "dead", 0, 10100);
    define(scene, "message-ttl=60000 " TO_DEAD);
    crash(scene);
    scene_drain(scene, "dead", 10100, 20000);
    define(scene, "max-length-bytes=80 " TO_DEAD);
    scene_drain(scene, "dead", 20000, 20090);
    unset(scene, "p");
    scene_wait(scene, HOUR_MS);
    scene_fill(scene, "q", 20100, 20200);
    scene_drain(scene, "q", 20090, 20200);
}

SCENE_TEST(overflow_and_expires_have_their_effect)
{
    scene_declare(scene, "q", "");
    scene_fill(scene, "q", 0, 3);
    define(scene, "max-length=2 overflow=reject-publish expires=1000");
    crash(scene);
    assert_true(scene_publish(scene, (struct letter){0}).is_refused);
    assert_int_equal(scene_ready_count(scene, "q"), 3);
    scene_wait(scene, 900);
    unset(scene, "p");
    scene_wait(scene, HOUR_MS);
    define(scene, "expires=1000");
    scene_wait(scene, 1000);
    assert_non_null(scene_queue(scene, "q"));
    scene_wait(scene, 1);
    assert_null(scene_queue(scene, "q"));
}

SCENE_TEST(the_keys_of_retries_have_their_effect)
{
    struct watcher watcher;
    scene_declare(scene, "q", "");
    define(scene, "retry-delay=1000 retry-multiplier=3 retry-max-delay=5000 delivery-limit=3 "
                  "consumer-timeout=77 dead-letter-strategy=at-least-once " TO_DEAD);
    scene_fill(scene, "q", 0, 1);
    crash(scene);
    assert_int_equal(queue_consumer_timeout_ms(scene_queue(scene, "q")), 77);
    uint64_t start_ms = scene_wall_ms(scene);
    watcher_start(&watcher, scene, "q", delivery_requeue);
    scene_wait(scene, MINUTE_MS);
    assert_int_equal(arrivals_count(&watcher.arrivals), 4);
    assert_in_range(arrivals_at(&watcher.arrivals, 3)->wall_ms - start_ms, 9000, 9060);
    watcher_stop(&watcher);
    crash(scene);
    scene_wait(scene, MINUTE_MS);
    scene_declare(scene, "dead", "");
    scene_wait(scene, MINUTE_MS);
    scene_drain(scene, "dead", 0, 1);
}

SCENE_TEST(a_retry_outlives_its_policy)
{
    scene_declare(scene, "q", "");
    define(scene, "retry-delay=1000");
    scene_fill(scene, "q", 0, 2);
    for (uint32_t number = 0; number < 2; number++) {
        scene_wait(scene, 100);
        struct delivery delivery = scene_take(scene, "q", number);
        delivery_requeue(&delivery);
    }
    unset(scene, "p");
    scene_restart(scene, rig_stop, 0);
    scene_wait(scene, MINUTE_MS);
    assert_int_equal(scene_ready_count(scene, "q"), 2);
}

SCENE_TEST(the_keys_of_deduplication_have_their_effect)
{
    static const char *const headers[] = {"k=1", "k=2", "k=1", "k=3", "k=1"};
    scene_declare(scene, "q", "");
    define(scene, "message-deduplication=true deduplication-header=k cache-size=2 cache-ttl=1000");
    size_t definition_count = scene_definition_count(scene);
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        scene_publish(scene, (struct letter){.headers = headers[i]});
        crash(scene);
    }
    assert_int_equal(scene_ready_count(scene, "q"), 4);
    scene_wait(scene, 1000);
    scene_publish(scene, (struct letter){.headers = "k=1"});
    unset(scene, "p");
    scene_publish(scene, (struct letter){.headers = "k=1"});
    crash(scene);
    assert_int_equal(scene_ready_count(scene, "q"), 6);
    assert_int_equal(scene_definition_count(scene), definition_count - 1);
}

SCENE_TEST(an_exchange_gets_an_alternate_and_loses_it)
{
    struct letter letter = {.exchange = "orders"};
    scene_declare(scene, "q", "");
    scene_bind(scene, "q", "amq.fanout", "");
    scene_declare_exchange(scene, "orders", "direct", "");
    set(scene, (struct draft){.definition = "alternate-exchange=amq.fanout", .pattern = "rder"});
    crash(scene);
    assert_true(scene_publish(scene, letter).is_routed);
    unset(scene, "p");
    assert_false(scene_publish(scene, letter).is_routed);
    scene_drain(scene, "q", 0, 1);
}

SCENE_TEST(a_stream_is_trimmed_by_age_and_size_alone)
{
    scene_declare(scene, "q", "x-queue-type=stream");
    scene_fill(scene, "q", 0, 1000);
    define(scene, "max-length=1 message-ttl=1 expires=1");
    scene_wait(scene, MINUTE_MS);
    assert_int_equal(scene_ready_count(scene, "q"), 1000);
    define(scene, "max-length-bytes=4000");
    assert_in_range(scene_ready_count(scene, "q"), 480, 520);
    define(scene, "max-age=1h");
    crash(scene);
    scene_wait(scene, HOUR_MS);
    assert_int_equal(scene_ready_count(scene, "q"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(an_invalid_policy_is_refused_with_its_reason_and_changes_nothing),
        scene_test(their_number_is_bounded_by_kind),
        scene_test(the_lowest_limit_wins_wherever_it_comes_from),
        scene_test(of_other_terms_the_argument_wins_and_then_the_operator),
        scene_test(only_the_highest_applies_and_the_next_takes_over),
        scene_test(apply_to_chooses_the_kinds),
        scene_test(limits_reach_a_backlog_that_is_only_on_disk),
        scene_test(overflow_and_expires_have_their_effect),
        scene_test(the_keys_of_retries_have_their_effect),
        scene_test(a_retry_outlives_its_policy),
        scene_test(the_keys_of_deduplication_have_their_effect),
        scene_test(an_exchange_gets_an_alternate_and_loses_it),
        scene_test(a_stream_is_trimmed_by_age_and_size_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
