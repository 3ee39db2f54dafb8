/* Deduplication: what counts as the same, for how long, and when a duplicate is confirmed. */
#include <stdio.h>

#include "support/scene.h"
#include "support/unit.h"

#define DEDUP "x-message-deduplication=true"

static bool enters(struct scene *scene, struct letter letter)
{
    uint64_t before = queue_waiting_count(scene_queue(scene, "q"));
    struct publication publication = scene_publish(scene, letter);
    assert_true(publication.is_routed && !publication.is_refused);
    return queue_waiting_count(scene_queue(scene, "q")) > before;
}

static bool key_enters(struct scene *scene, uint32_t key)
{
    char id[16];
    snprintf(id, sizeof id, "key-%u", key);
    return enters(scene, (struct letter){.id = id, .number = key});
}

SCENE_TEST(a_duplicate_is_confirmed_only_after_the_sync_of_its_original)
{
    struct rig *rig = &scene->site.rig;
    scene_declare(scene, "q", DEDUP);
    scene_run(scene);
    log_position original = scene_publish(scene, (struct letter){.id = "a"}).position;
    store_flush(rig->store, rig->clock.now_ms);
    uint64_t sync_count = rig->disk.sync_count;
    for (int is_transient = 0; is_transient < 2; is_transient++) {
        struct letter again = {.id = "a", .number = 1, .is_transient = is_transient};
        log_position duplicate = scene_publish(scene, again).position;
        assert_true(duplicate >= original);
        assert_false(broker_has_committed(scene->site.broker, duplicate));
    }
    log_position last = scene_publish(scene, (struct letter){.id = "a"}).position;
    scene_run(scene);
    assert_true(rig->disk.sync_count > sync_count);
    assert_true(broker_has_committed(scene->site.broker, last));
    scene_restart(scene, rig_cut_power, 0);
    scene_drain(scene, "q", 0, 1);
}

SCENE_TEST(a_key_is_lost_with_its_message)
{
    scene_declare(scene, "q", DEDUP);
    scene_run(scene);
    assert_true(key_enters(scene, 0));
    scene_restart(scene, rig_cut_power, 0);
    assert_true(key_enters(scene, 0));
    scene_drain(scene, "q", 0, 1);
}

SCENE_TEST(a_transient_original_does_not_stand_for_a_persistent_message)
{
    scene_declare(scene, "q", DEDUP);
    assert_true(enters(scene, (struct letter){.id = "a", .is_transient = true}));
    assert_false(enters(scene, (struct letter){.id = "a", .is_transient = true}));
    assert_true(enters(scene, (struct letter){.id = "a"}));
    assert_false(enters(scene, (struct letter){.id = "a"}));
    assert_true(enters(scene, (struct letter){.id = "b", .is_transient = true}));
    scene_restart(scene, rig_stop, 0);
    assert_false(enters(scene, (struct letter){.id = "a"}));
    assert_true(enters(scene, (struct letter){.id = "b", .is_transient = true}));
}

SCENE_TEST(the_key_is_the_chosen_header_or_else_the_usual_one_or_else_the_id)
{
    scene_declare(scene, "q", DEDUP);
    assert_true(enters(scene, (struct letter){0}));
    assert_true(enters(scene, (struct letter){0}));
    assert_true(enters(scene, (struct letter){.id = "a", .headers = "x-deduplication-header=7"}));
    assert_true(enters(scene, (struct letter){.id = "a"}));
    assert_false(enters(scene, (struct letter){.id = "7"}));
    scene_delete(scene, "q");

    scene_declare(scene, "q", DEDUP " x-deduplication-header=order");
    assert_true(enters(scene, (struct letter){.id = "a", .headers = "order=7"}));
    assert_false(enters(scene, (struct letter){.id = "b", .headers = "order=7"}));
    assert_true(enters(scene, (struct letter){.id = "a"}));
    assert_true(enters(scene, (struct letter){.id = "a"}));
}

SCENE_TEST(the_window_holds_the_last_keys_across_restarts)
{
    static void (*const ends[])(struct rig * rig) = {rig_stop, rig_kill, rig_cut_power};
    enum {
        WINDOW = 300
    };
    scene_declare(scene, "q", DEDUP " x-cache-size=300");
    size_t definition_count = scene_definition_count(scene);
    uint32_t end = 0;
    for (uint32_t round = 1; round <= 12; round++) {
        while (end < round * 177)
            assert_true(key_enters(scene, end++));
        queue_purge(scene_queue(scene, "q"));
        scene_run(scene);
        scene_restart(scene, ends[round % COUNT_OF(ends)], YEAR_MS);
        for (uint32_t key = end - MIN(end, (uint32_t)WINDOW); key < end; key++)
            assert_false(key_enters(scene, key));
        assert_in_range(scene_definition_count(scene) - definition_count, 1, 4);
    }
    assert_true(key_enters(scene, end - WINDOW - 1));
    scene_delete(scene, "q");
    scene_restart(scene, rig_stop, 0);
    assert_int_equal(scene_definition_count(scene), definition_count - 1);
}

SCENE_TEST(a_key_ages_from_its_original_also_while_the_broker_is_down)
{
    scene_declare(scene, "q", DEDUP " x-cache-ttl=1000");
    assert_true(key_enters(scene, 0));
    scene_wait(scene, 500);
    assert_true(key_enters(scene, 1));
    assert_false(key_enters(scene, 0));
    scene_restart(scene, rig_kill, 499);
    assert_true(key_enters(scene, 1)); /* which was never written */
    assert_false(key_enters(scene, 0));
    scene_wait(scene, 1);
    assert_true(key_enters(scene, 0));
    assert_false(key_enters(scene, 1));
}

SCENE_TEST(a_delayed_or_retried_message_is_no_duplicate_of_itself)
{
    scene_declare(scene, "q", DEDUP " x-retry-delay=100");
    assert_true(enters(scene, (struct letter){.id = "a", .delay_ms = HOUR_MS}));
    assert_false(enters(scene, (struct letter){.id = "a", .number = 1}));
    scene_wait(scene, HOUR_MS + SECOND_MS);
    struct delivery delivery = scene_take(scene, "q", 0);
    delivery_requeue(&delivery);
    scene_wait(scene, SECOND_MS);
    scene_drain(scene, "q", 0, 1);
    assert_false(enters(scene, (struct letter){.id = "a"}));
}

SCENE_TEST(a_refused_message_leaves_no_key)
{
    scene_declare(scene, "q", DEDUP " x-max-length=1 x-overflow=reject-publish");
    assert_true(key_enters(scene, 0));
    assert_true(scene_publish(scene, (struct letter){.id = "key-1"}).is_refused);
    assert_false(key_enters(scene, 0));
    scene_drain(scene, "q", 0, 1);
    assert_true(key_enters(scene, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(a_duplicate_is_confirmed_only_after_the_sync_of_its_original),
        scene_test(a_key_is_lost_with_its_message),
        scene_test(a_transient_original_does_not_stand_for_a_persistent_message),
        scene_test(the_key_is_the_chosen_header_or_else_the_usual_one_or_else_the_id),
        scene_test(the_window_holds_the_last_keys_across_restarts),
        scene_test(a_key_ages_from_its_original_also_while_the_broker_is_down),
        scene_test(a_delayed_or_retried_message_is_no_duplicate_of_itself),
        scene_test(a_refused_message_leaves_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
