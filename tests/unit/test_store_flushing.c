/* When the store writes and when it syncs, in each flush mode. */
#include "support/samples.h"
#include "support/unit.h"

struct scene {
    struct rig rig;
    uint64_t owner;
    uint64_t serial;
};

static void begin(struct scene *scene, struct flush_config flush)
{
    *scene = (struct scene){0};
    rig_init(&scene->rig, 1, MIB);
    scene->rig.options.flush = flush;
    rig_open(&scene->rig);
    scene->owner = sample_define(scene->rig.store);
    rig_wait(&scene->rig, 2000);
    scene->rig.disk.sync_count = 0;
}

static struct store_lane *lane_of(const struct scene *scene)
{
    return store_open_lane(scene->rig.store, scene->owner, LANE_KIND_DURABLE);
}

static void publish(struct scene *scene, int count, size_t body_size)
{
    for (int i = 0; i < count; i++) {
        log_position position =
            sample_append(scene->rig.store, scene->owner, ++scene->serial, body_size);
        rig_run(&scene->rig);
        assert_true(store_committed(scene->rig.store) >= position);
    }
}

static uint64_t count_after(struct scene *scene, void (*crash)(struct rig *rig))
{
    crash(&scene->rig);
    rig_open(&scene->rig);
    return range_set_size(store_lane_contents(lane_of(scene)).numbers);
}

TEST(every_n_syncs_before_it_commits_the_nth)
{
    struct scene scene;
    begin(&scene, (struct flush_config){FLUSH_EVERY_N, .every_n = 5, .ack_every_n = 100});
    publish(&scene, 4, 10);
    assert_int_equal(scene.rig.disk.sync_count, 0);
    publish(&scene, 1, 10);
    assert_int_equal(scene.rig.disk.sync_count, 1);
    publish(&scene, 9, 10);
    assert_int_equal(scene.rig.disk.sync_count, 2);
    assert_int_equal(count_after(&scene, rig_kill), 14);
    rig_free(&scene.rig);
}

TEST(every_n_syncs_within_a_second_of_going_idle)
{
    struct scene scene;
    begin(&scene, (struct flush_config){FLUSH_EVERY_N, .every_n = 1000, .ack_every_n = 100});
    publish(&scene, 20, 10);
    rig_wait(&scene.rig, 999);
    assert_int_equal(count_after(&scene, rig_cut_power), 20);
    rig_free(&scene.rig);
}

TEST(interval_ms_syncs_that_long_after_the_first_unsynced_message)
{
    struct scene scene;
    begin(&scene, (struct flush_config){FLUSH_INTERVAL_MS, .interval_ms = 700, .ack_every_n = 100});
    for (int i = 0; i < 7; i++) {
        assert_int_equal(scene.rig.disk.sync_count, 0);
        publish(&scene, 1, 10);
        rig_wait(&scene.rig, 100);
    }
    assert_int_equal(scene.rig.disk.sync_count, 1);
    assert_int_equal(count_after(&scene, rig_cut_power), 7);
    rig_free(&scene.rig);
}

TEST(a_definition_is_synced_in_a_relaxed_mode_too)
{
    struct scene scene;
    begin(&scene, (struct flush_config){FLUSH_EVERY_N, .every_n = 1000, .ack_every_n = 100});
    sample_define(scene.rig.store);
    rig_run(&scene.rig);
    assert_int_equal(scene.rig.disk.sync_count, 1);
    rig_free(&scene.rig);
}

TEST(the_nth_acknowledgement_is_written_at_once_and_not_synced)
{
    for (uint64_t acks = 2; acks <= 3; acks++) {
        struct scene scene;
        begin(&scene, (struct flush_config){.ack_every_n = 3});
        publish(&scene, 5, 10);
        uint64_t syncs = scene.rig.disk.sync_count;
        store_settle(scene.rig.store, lane_of(&scene), (struct range){0, acks}, 10 * acks);
        rig_run(&scene.rig);
        assert_int_equal(scene.rig.disk.sync_count, syncs);
        assert_int_equal(count_after(&scene, rig_kill), acks == 3 ? 2 : 5);
        rig_free(&scene.rig);
    }
}

TEST(finishing_a_sealed_segment_is_synced_if_that_is_asked_for)
{
    for (int is_asked = 0; is_asked <= 1; is_asked++) {
        struct scene scene;
        begin(&scene, (struct flush_config){.ack_every_n = 1, .ack_syncs_when_full = is_asked});
        publish(&scene, 12, 100 * KIB);
        uint64_t syncs = scene.rig.disk.sync_count;
        store_settle(scene.rig.store, lane_of(&scene), (struct range){0, 5}, 500 * KIB);
        rig_run(&scene.rig);
        assert_int_equal(scene.rig.disk.sync_count, syncs);
        store_settle(scene.rig.store, lane_of(&scene), (struct range){5, 11}, 600 * KIB);
        rig_run(&scene.rig);
        assert_int_equal(scene.rig.disk.sync_count, syncs + is_asked);
        rig_free(&scene.rig);
    }
}

TEST(a_small_message_is_committed_while_a_large_body_is_on_its_way)
{
    struct scene scene;
    begin(&scene, (struct flush_config){.ack_every_n = 100});
    struct store *store = scene.rig.store;
    struct message *large = sample_new(100, 20 * MIB);
    store_stage_body(store, large);
    log_position position = sample_append(store, scene.owner, 1, 10);
    while (store_committed(store) < position) {
        store_flush(store, scene.rig.clock.now_ms);
        manual_executor_step(&scene.rig.writing);
        manual_executor_step(&scene.rig.upkeep);
    }
    assert_false(store_has_staged_body(store, large));
    rig_run(&scene.rig);
    assert_true(store_has_staged_body(store, large));

    message_unref(large);
    rig_wait(&scene.rig, 3000);
    assert_in_range(store_space(store).used_bytes, 0, 3 * MIB);
    rig_free(&scene.rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_n_syncs_before_it_commits_the_nth),
        cmocka_unit_test(every_n_syncs_within_a_second_of_going_idle),
        cmocka_unit_test(interval_ms_syncs_that_long_after_the_first_unsynced_message),
        cmocka_unit_test(a_definition_is_synced_in_a_relaxed_mode_too),
        cmocka_unit_test(the_nth_acknowledgement_is_written_at_once_and_not_synced),
        cmocka_unit_test(finishing_a_sealed_segment_is_synced_if_that_is_asked_for),
        cmocka_unit_test(a_small_message_is_committed_while_a_large_body_is_on_its_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
