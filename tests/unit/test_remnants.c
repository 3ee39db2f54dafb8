/* What is left of a deleted queue, until its dead letters are out. */
#include "support/scene.h"
#include "support/unit.h"

#define TO_DEAD "x-dead-letter-exchange= x-dead-letter-routing-key=dead"

static void reject_first(struct scene *scene)
{
    scene_declare(scene, "dead", "");
    scene_declare(scene, "q", TO_DEAD);
    scene_fill(scene, "q", 0, 3);
    scene_sync(scene);
    struct delivery delivery = scene_take(scene, "q", 0);
    delivery_reject(&delivery);
}

/* The store gets to work, but the broker doesn't, so nothing has been moved. */
static void cut_power_before_any_move(struct scene *scene, uint64_t downtime_ms)
{
    store_sync_all(scene->site.rig.store);
    rig_run(&scene->site.rig);
    scene_restart(scene, rig_cut_power, downtime_ms);
}

SCENE_TEST(it_outlives_a_power_cut_and_then_goes)
{
    size_t definition_count = scene_definition_count(scene);
    reject_first(scene);
    scene_delete(scene, "q");
    cut_power_before_any_move(scene, 0);
    assert_null(scene_queue(scene, "q"));
    assert_int_equal(scene_definition_count(scene), definition_count + 2);
    scene_wait(scene, SECOND_MS);
    scene_drain(scene, "dead", 0, 1);
    assert_int_equal(scene_definition_count(scene), definition_count + 1);
}

SCENE_TEST(its_name_is_free_for_another_queue)
{
    reject_first(scene);
    scene_delete(scene, "q");
    scene_declare(scene, "q", "");
    scene_fill(scene, "q", 7, 8);
    cut_power_before_any_move(scene, 0);
    scene_wait(scene, SECOND_MS);
    scene_drain(scene, "dead", 0, 1);
    scene_drain(scene, "q", 7, 8);
}

SCENE_TEST(only_what_had_expired_by_the_delete_is_dead_lettered)
{
    scene_declare(scene, "dead", "");
    scene_declare(scene, "q", "x-message-ttl=1000 " TO_DEAD);
    scene_fill(scene, "q", 0, 2);
    scene_wait(scene, 500);
    scene_fill(scene, "q", 2, 4);
    scene->site.rig.clock.wall_ms += 600;
    scene_delete(scene, "q");
    cut_power_before_any_move(scene, HOUR_MS);
    scene_wait(scene, SECOND_MS);
    scene_drain(scene, "dead", 0, 2);
}

SCENE_TEST(answers_that_come_after_the_delete_change_nothing)
{
    reject_first(scene);
    struct delivery rejected = scene_take(scene, "q", 1);
    struct delivery requeued = scene_take(scene, "q", 2);
    scene_delete(scene, "q");
    delivery_reject(&rejected);
    scene_wait(scene, SECOND_MS);
    delivery_requeue(&requeued);
    scene_wait(scene, SECOND_MS);
    scene_drain(scene, "dead", 0, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(it_outlives_a_power_cut_and_then_goes),
        scene_test(its_name_is_free_for_another_queue),
        scene_test(only_what_had_expired_by_the_delete_is_dead_lettered),
        scene_test(answers_that_come_after_the_delete_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
