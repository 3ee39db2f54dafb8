/* Delayed delivery, and retries with back-off. */
#include <stdio.h>

#include "message/properties.h"
#include "support/scene.h"
#include "support/unit.h"

enum {
    LATE_MAX_MS = 17, /* the finest bucket's span, and the millisecond that had begun */
    SPREAD_COUNT = 400,
};

static void (*const ends[])(struct rig *rig) = {rig_stop, rig_kill, rig_cut_power};

static uint64_t waiting_count(struct scene *scene)
{
    return queue_waiting_count(scene_queue(scene, "q"));
}

static void assert_on_time(uint64_t wall_ms, uint64_t due_ms)
{
    assert_in_range(wall_ms, due_ms, due_ms + LATE_MAX_MS);
}

static void assert_store_is_bare(struct scene *scene, size_t definition_count)
{
    scene_sync(scene);
    scene_restart(scene, rig_cut_power, 0);
    assert_int_equal(scene_definition_count(scene), definition_count);
    assert_int_equal(store_backlog_bytes(scene->site.rig.store), 0);
}

/* Delays of every magnitude, up to `bits`. */
static void publish_spread(struct scene *scene, struct letter letter, unsigned bits,
                           uint64_t due_ms[SPREAD_COUNT])
{
    uint64_t seed = 1;
    for (letter.number = 0; letter.number < SPREAD_COUNT; letter.number++) {
        letter.delay_ms = 1 + unit_random(&seed, UINT64_C(2) << unit_random(&seed, bits));
        due_ms[letter.number] = scene_wall_ms(scene) + letter.delay_ms;
        scene_publish(scene, letter);
    }
}

static void check_spread(const struct watcher *watcher, uint64_t due_ms[SPREAD_COUNT],
                         bool is_on_time)
{
    uint64_t latest_ms = 0;
    assert_int_equal(arrivals_count(&watcher->arrivals), SPREAD_COUNT);
    for (size_t i = 0; i < SPREAD_COUNT; i++) {
        const struct arrival *arrival = arrivals_at(&watcher->arrivals, i);
        if (is_on_time)
            assert_on_time(arrival->wall_ms, due_ms[arrival->number]);
        assert_true(due_ms[arrival->number] + LATE_MAX_MS > latest_ms);
        latest_ms = MAX(latest_ms, due_ms[arrival->number]);
        due_ms[arrival->number] = 0;
    }
}

static void watch_spread(struct scene *scene, struct letter letter, unsigned bits)
{
    uint64_t due_ms[SPREAD_COUNT];
    struct watcher watcher;
    size_t definition_count = scene_definition_count(scene);
    watcher_start(&watcher, scene, "q", delivery_settle);
    publish_spread(scene, letter, bits, due_ms);
    scene_wait(scene, (UINT64_C(1) << bits) + LATE_MAX_MS);
    check_spread(&watcher, due_ms, true);
    watcher_stop(&watcher);
    assert_store_is_bare(scene, definition_count);
}

SCENE_TEST(delays_of_every_level_end_on_time)
{
    scene_declare(scene, "q", "");
    watch_spread(scene, (struct letter){0}, 34);
}

SCENE_TEST(transient_ones_end_on_time_too)
{
    scene_declare(scene, "q", "");
    watch_spread(scene, (struct letter){.is_transient = true, .padding_bytes = 20 * KIB}, 28);
}

SCENE_TEST(a_stream_gets_them_on_time)
{
    scene_declare(scene, "q", "x-queue-type=stream");
    watch_spread(scene, (struct letter){0}, 22);
}

SCENE_TEST(a_delayed_exchange_passes_them_on_time)
{
    scene_declare(scene, "q", "");
    scene_declare_exchange(scene, "later", "x-delayed-message", "x-delayed-type=direct");
    scene_bind(scene, "q", "later", "q");
    watch_spread(scene, (struct letter){.exchange = "later"}, 28);
}

SCENE_TEST(the_longest_delay_is_ten_years)
{
    scene_declare(scene, "q", "");
    scene_publish(scene, (struct letter){.delay_ms = 50 * YEAR_MS});
    for (size_t year = 0; year < 10; year++) {
        scene_sync(scene);
        scene_restart(scene, ends[year % COUNT_OF(ends)], YEAR_MS - MINUTE_MS);
        scene_wait(scene, MINUTE_MS);
        assert_int_equal(scene_ready_count(scene, "q"), 0);
    }
    scene_wait(scene, LATE_MAX_MS);
    scene_drain(scene, "q", 0, 1);
}

SCENE_TEST(equal_delays_keep_their_order)
{
    static const uint64_t delays_ms[] = {1, 100, 4095, 4096, 524287, 524288, DAY_MS};
    uint64_t seed = 1;
    scene_declare(scene, "q", "");
    for (size_t i = 0; i < COUNT_OF(delays_ms); i++) {
        for (uint32_t number = 0; number < 1000; number++) {
            scene_publish(scene, (struct letter){.number = number,
                                                 .delay_ms = delays_ms[i],
                                                 .is_transient = unit_random(&seed, 3) == 0});
            if (unit_random(&seed, 10) == 0)
                scene_wait(scene, unit_random(&seed, 100));
        }
        scene_wait(scene, delays_ms[i] + LATE_MAX_MS);
        scene_drain(scene, "q", 0, 1000);
    }
}

SCENE_TEST(after_a_long_stop_they_come_by_due_time)
{
    scene_declare(scene, "q", "");
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        uint64_t due_ms[SPREAD_COUNT];
        struct watcher watcher;
        publish_spread(scene, (struct letter){0}, 37, due_ms);
        scene_run(scene);
        scene_restart(scene, ends[i], 5 * YEAR_MS);
        watcher_start(&watcher, scene, "q", delivery_settle);
        scene_run(scene);
        check_spread(&watcher, due_ms, false);
        watcher_stop(&watcher);
    }
}

SCENE_TEST(after_a_long_stop_more_than_a_turn_moves_keep_their_order)
{
    scene_declare(scene, "q", "");
    scene_publish(scene, (struct letter){.number = 20000, .delay_ms = HOUR_MS + SECOND_MS});
    for (uint32_t number = 0; number < 20000; number++)
        scene_publish(scene, (struct letter){.number = number, .delay_ms = HOUR_MS});
    scene_wait(scene, HOUR_MS / 2);
    scene_publish(scene, (struct letter){.number = 20001, .delay_ms = HOUR_MS});
    scene_restart(scene, rig_stop, DAY_MS);
    scene_drain(scene, "q", 0, 20002);
}

SCENE_TEST(a_wall_clock_that_jumps_ahead_is_noticed_within_a_minute)
{
    scene_declare(scene, "q", "");
    scene_publish(scene, (struct letter){.number = 1, .delay_ms = 3 * DAY_MS});
    scene_publish(scene, (struct letter){.number = 0, .delay_ms = DAY_MS});
    scene_run(scene);
    scene->site.rig.clock.wall_ms += 2 * DAY_MS;
    scene_wait(scene, MINUTE_MS);
    scene_drain(scene, "q", 0, 1);
    scene_wait(scene, DAY_MS - MINUTE_MS);
    assert_int_equal(scene_ready_count(scene, "q"), 0);
    scene_wait(scene, LATE_MAX_MS);
    scene_drain(scene, "q", 1, 2);
}

SCENE_TEST(a_wall_clock_that_jumps_back_releases_nothing_early)
{
    scene_declare(scene, "q", "");
    scene_publish(scene, (struct letter){.number = 1, .delay_ms = MINUTE_MS});
    scene_wait(scene, MINUTE_MS - 100);
    scene->site.rig.clock.wall_ms -= HOUR_MS;
    scene_publish(scene, (struct letter){.number = 0, .delay_ms = 10 * SECOND_MS});
    scene_wait(scene, 10 * SECOND_MS + LATE_MAX_MS);
    scene_drain(scene, "q", 0, 1);
    scene_wait(scene, HOUR_MS + 100 - 10 * SECOND_MS - LATE_MAX_MS);
    assert_int_equal(scene_ready_count(scene, "q"), 0);
    scene_wait(scene, LATE_MAX_MS);
    scene_drain(scene, "q", 1, 2);
}

/* Returns false if all had moved before the power failed. */
static bool cut_power_in_cascade(int64_t step_count, const char *exchange)
{
    enum {
        COUNT = 40
    };
    struct scene scene;
    struct rig *rig = &scene.site.rig;
    scene_open(&scene, (uint64_t)step_count);
    scene_declare(&scene, "q", "");
    scene_declare_exchange(&scene, "later", "x-delayed-message", "x-delayed-type=fanout");
    scene_bind(&scene, "q", "later", "");
    size_t definition_count = scene_definition_count(&scene);
    for (uint32_t number = 0; number < COUNT; number++)
        scene_publish(&scene, (struct letter){.exchange = exchange,
                                              .number = number,
                                              .delay_ms = HOUR_MS + number / 8 * 700,
                                              .padding_bytes = number == 9 ? 300 * KIB : KIB});
    scene_run(&scene);
    scene_restart(&scene, rig_kill, 0);
    rig->disk.steps_left = step_count;
    scene_wait(&scene, HOUR_MS + MINUTE_MS);
    bool was_cut_short = rig->disk.steps_left == 0;

    scene_restart(&scene, rig_cut_power, 0);
    scene_drain(&scene, "q", 0, COUNT);
    assert_store_is_bare(&scene, definition_count);
    scene_close(&scene);
    return was_cut_short;
}

TEST(a_power_cut_at_any_step_of_a_cascade_loses_and_doubles_nothing)
{
    int64_t step_count = 1;
    while (cut_power_in_cascade(step_count, "") && cut_power_in_cascade(step_count, "later"))
        step_count++;
    assert_true(step_count > 5);
}

SCENE_TEST(due_messages_wait_for_room_in_a_queue_that_rejects)
{
    scene_declare(scene, "q", "x-max-length=2 x-overflow=reject-publish");
    scene_fill(scene, "q", 0, 2);
    for (uint32_t number = 2; number < 8; number++)
        assert_false(
            scene_publish(scene, (struct letter){.number = number, .delay_ms = 100}).is_refused);
    scene_wait(scene, MINUTE_MS);
    assert_true(scene_publish(scene, (struct letter){.number = 9}).is_refused);
    scene_restart(scene, rig_cut_power, 0);
    assert_int_equal(waiting_count(scene), 8);
    for (uint32_t number = 0; number < 8; number += 2)
        scene_drain(scene, "q", number, number + 2);
}

SCENE_TEST(a_due_message_goes_on_when_a_consumer_makes_room)
{
    struct watcher watcher;
    scene_declare(scene, "q", "x-max-length=1 x-overflow=reject-publish");
    for (uint32_t number = 0; number < 50; number++)
        scene_publish(scene, (struct letter){.number = number, .delay_ms = 100});
    scene_wait(scene, SECOND_MS);
    watcher_start(&watcher, scene, "q", delivery_settle);
    scene_run(scene);
    size_t count = arrivals_count(&watcher.arrivals);
    watcher_stop(&watcher);
    assert_int_equal(count, 50);
}

SCENE_TEST(large_bodies_pass_through_every_level)
{
    static const size_t sizes[] = {256 * KIB - 8, 256 * KIB, 3 * MIB, 9 * MIB};
    scene_declare(scene, "q", "");
    size_t definition_count = scene_definition_count(scene);
    for (uint32_t number = 0; number < 2 * COUNT_OF(sizes); number++) {
        scene_publish(scene, (struct letter){.number = number,
                                             .delay_ms = 2 * DAY_MS,
                                             .padding_bytes = sizes[number % COUNT_OF(sizes)],
                                             .is_transient = number >= COUNT_OF(sizes)});
        scene_run(scene);
    }
    scene_wait(scene, 2 * DAY_MS + LATE_MAX_MS);
    assert_int_equal(scene_ready_count(scene, "q"), 2 * COUNT_OF(sizes));
    scene_restart(scene, rig_cut_power, 0);
    scene_drain(scene, "q", 0, COUNT_OF(sizes));
    assert_store_is_bare(scene, definition_count);
    rig_wait(&scene->site.rig, MINUTE_MS);
    assert_in_range(sim_disk_count(&scene->site.rig.disk, "wal/0"), 1, 2);
}

SCENE_TEST(purges_and_deletes_take_delayed_messages)
{
    uint64_t due_ms[SPREAD_COUNT];
    struct error error;
    size_t definition_count = scene_definition_count(scene);
    scene_declare(scene, "q", "");
    publish_spread(scene, (struct letter){0}, 37, due_ms);
    queue_purge(scene_queue(scene, "q"));
    assert_int_equal(waiting_count(scene), 0);
    assert_store_is_bare(scene, definition_count + 1);

    scene_declare_exchange(scene, "later", "x-delayed-message", "x-delayed-type=topic");
    publish_spread(scene, (struct letter){0}, 37, due_ms);
    publish_spread(scene, (struct letter){.exchange = "later"}, 37, due_ms);
    scene_restart(scene, rig_stop, HOUR_MS);
    broker_run(scene->site.broker); /* so that reads are under way */
    scene_delete(scene, "q");
    assert_true(client_delete_exchange(&scene->client, SLICE("later"), false, &error));
    assert_store_is_bare(scene, definition_count);
}

SCENE_TEST(a_time_to_live_counts_from_the_release)
{
    scene_declare(scene, "q", "x-message-ttl=1000");
    scene_publish(scene, (struct letter){.delay_ms = HOUR_MS});
    scene_wait(scene, HOUR_MS + 1000);
    assert_int_equal(scene_ready_count(scene, "q"), 1);
    scene_wait(scene, LATE_MAX_MS);
    assert_int_equal(waiting_count(scene), 0);
}

SCENE_TEST(an_exchange_routes_when_the_message_is_due)
{
    struct field field;
    scene_declare_exchange(scene, "later", "x-delayed-message", "x-delayed-type=direct");
    scene_publish(scene, (struct letter){.exchange = "later", .delay_ms = HOUR_MS});
    scene_wait(scene, HOUR_MS);
    scene_declare(scene, "q", "");
    scene_bind(scene, "q", "later", "q");
    scene_wait(scene, LATE_MAX_MS);
    struct delivery delivery = scene_take(scene, "q", 0);
    assert_true(properties_find_header(message_properties(delivery.entry.message), SLICE("x-delay"),
                                       &field));
    assert_int_equal(field_integer(field), -HOUR_MS);
    delivery_settle(&delivery);
}

static void check_back_off(struct scene *scene, const char *arguments, bool is_transient,
                           const uint64_t waits_ms[4])
{
    char text[256];
    struct watcher watcher;
    snprintf(text, sizeof text,
             "x-dead-letter-exchange= x-dead-letter-routing-key=dead x-delivery-limit=4 %s",
             arguments);
    scene_declare(scene, "q", text);
    watcher_start(&watcher, scene, "q", delivery_requeue);
    scene_publish(scene, (struct letter){.is_transient = is_transient});
    scene_wait(scene, DAY_MS);
    assert_int_equal(arrivals_count(&watcher.arrivals), 5);
    for (size_t i = 1; i < 5; i++) {
        const struct arrival *arrival = arrivals_at(&watcher.arrivals, i);
        assert_int_equal(arrival->return_count, i);
        assert_on_time(arrival->wall_ms,
                       arrivals_at(&watcher.arrivals, i - 1)->wall_ms + waits_ms[i - 1]);
    }
    watcher_stop(&watcher);
    scene_drain(scene, "dead", 0, 1);
    assert_int_equal(waiting_count(scene), 0);
    scene_delete(scene, "q");
}

SCENE_TEST(each_retry_waits_longer_until_the_limit)
{
    static const struct {
        const char *arguments;
        uint64_t waits_ms[4];
    } cases[] = {
        {"x-retry-delay=1000", {1000, 2000, 4000, 8000}},
        {"x-retry-delay=1000 x-retry-multiplier=1", {1000, 1000, 1000, 1000}},
        {"x-retry-delay=1000 x-retry-multiplier=1.5", {1000, 1500, 2250, 3375}},
        {"x-retry-delay=1000 x-retry-max-delay=3000", {1000, 2000, 3000, 3000}},
        {"x-retry-delay=100 x-retry-multiplier=1000", {100, 100000, HOUR_MS, HOUR_MS}},
        {"x-retry-delay=7200000", {2 * HOUR_MS, 2 * HOUR_MS, 2 * HOUR_MS, 2 * HOUR_MS}},
        {"x-retry-delay=1000 x-queue-type=quorum", {1000, 2000, 4000, 8000}},
    };
    scene_declare(scene, "dead", "");
    size_t definition_count = scene_definition_count(scene);
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++)
        check_back_off(scene, cases[i / 2].arguments, i % 2, cases[i / 2].waits_ms);
    assert_store_is_bare(scene, definition_count);
}

/* The restart comes before the retry has moved to its bucket, or after. */
SCENE_TEST(the_count_and_the_wait_survive_a_restart)
{
    scene_declare(scene, "q", "x-retry-delay=1000 x-delivery-limit=6");
    scene_fill(scene, "q", 0, 1);
    for (uint32_t count = 0; count <= 6; count++) {
        struct delivery delivery = scene_take(scene, "q", 0);
        assert_int_equal(delivery.return_count, count);
        delivery_requeue(&delivery);
        if (count % 2)
            scene_run(scene);
        store_commit_all(scene->site.rig.store);
        rig_run(&scene->site.rig);
        scene_restart(scene, ends[count % COUNT_OF(ends)], 0);
        scene_wait(scene, 1000U << count);
        assert_int_equal(scene_ready_count(scene, "q"), 0);
        scene_wait(scene, LATE_MAX_MS);
    }
    assert_int_equal(waiting_count(scene), 0);
}

SCENE_TEST(a_retry_holds_up_no_other_message)
{
    scene_declare(scene, "q", "x-retry-delay=1000");
    scene_fill(scene, "q", 0, 3);
    struct delivery delivery = scene_take(scene, "q", 0);
    delivery_requeue(&delivery);
    scene_drain(scene, "q", 1, 3);
    scene_wait(scene, 1000 + LATE_MAX_MS);
    scene_drain(scene, "q", 0, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(delays_of_every_level_end_on_time),
        scene_test(transient_ones_end_on_time_too),
        scene_test(a_stream_gets_them_on_time),
        scene_test(a_delayed_exchange_passes_them_on_time),
        scene_test(the_longest_delay_is_ten_years),
        scene_test(equal_delays_keep_their_order),
        scene_test(after_a_long_stop_they_come_by_due_time),
        scene_test(after_a_long_stop_more_than_a_turn_moves_keep_their_order),
        scene_test(a_wall_clock_that_jumps_ahead_is_noticed_within_a_minute),
        scene_test(a_wall_clock_that_jumps_back_releases_nothing_early),
        cmocka_unit_test(a_power_cut_at_any_step_of_a_cascade_loses_and_doubles_nothing),
        scene_test(due_messages_wait_for_room_in_a_queue_that_rejects),
        scene_test(a_due_message_goes_on_when_a_consumer_makes_room),
        scene_test(large_bodies_pass_through_every_level),
        scene_test(purges_and_deletes_take_delayed_messages),
        scene_test(a_time_to_live_counts_from_the_release),
        scene_test(an_exchange_routes_when_the_message_is_due),
        scene_test(each_retry_waits_longer_until_the_limit),
        scene_test(the_count_and_the_wait_survive_a_restart),
        scene_test(a_retry_holds_up_no_other_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
