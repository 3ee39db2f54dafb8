/* What makes a sync cheap: blocks that were written before. */
#include "store/format.h"
#include "support/samples.h"
#include "support/unit.h"

enum {
    SEGMENT_BYTES = 4 * MIB,
    BRIEF_BYTES = MIB,
    BODY_BYTES = 60 * KIB,
    COUNT_PER_BRIEF = BRIEF_BYTES / BODY_BYTES,
    PRIMING_BYTES = 256 * KIB,
};

struct scene {
    struct rig rig;
    uint64_t owner;
    uint64_t count;
};

static void begin(struct scene *scene, enum flush_mode mode)
{
    *scene = (struct scene){0};
    rig_init(&scene->rig, 1, SEGMENT_BYTES);
    scene->rig.options.brief_segment_bytes = BRIEF_BYTES;
    scene->rig.options.flush = (struct flush_config){mode, .every_n = 1000, .ack_every_n = 1000};
    rig_open(&scene->rig);
    scene->owner = sample_define(scene->rig.store);
    rig_run(&scene->rig);
}

static struct store_lane *lane_of(const struct scene *scene)
{
    return store_open_lane(scene->rig.store, scene->owner, LANE_KIND_DURABLE);
}

/* Returns how many bytes were written meanwhile. */
static uint64_t publish(struct scene *scene, int count, size_t body_size, bool is_consumed)
{
    uint64_t bytes_before = scene->rig.disk.written_bytes;
    for (int i = 0; i < count; i++, scene->count++) {
        sample_append(scene->rig.store, scene->owner, scene->count, body_size);
        rig_run(&scene->rig);
        if (is_consumed)
            store_settle(scene->rig.store, lane_of(scene), range_of_one(scene->count), body_size);
    }
    return scene->rig.disk.written_bytes - bytes_before;
}

static size_t count_segments_of(const struct scene *scene, size_t size)
{
    const struct sim_names *names = &scene->rig.disk.names;
    size_t count = 0;
    for (size_t i = 0; i < sim_names_count(names); i++)
        count += strstr(sim_names_at(names, i)->path, "wal/0") &&
                 sim_names_at(names, i)->file->bytes.size == size;
    return count;
}

static void refuse_new_segment_files(struct sim_disk *sim, const struct sim_renaming *renaming)
{
    (void)sim;
    assert_false(!renaming->from && strstr(renaming->to, "wal/"));
}

TEST(while_consumers_keep_up_the_log_goes_round_in_a_few_brief_files)
{
    struct scene scene;
    begin(&scene, FLUSH_ALWAYS);
    publish(&scene, 5 * COUNT_PER_BRIEF, BODY_BYTES, true);
    scene.rig.disk.on_renaming = refuse_new_segment_files;
    publish(&scene, 10 * COUNT_PER_BRIEF, BODY_BYTES, true);
    assert_int_equal(count_segments_of(&scene, SEGMENT_BYTES), 0);
    assert_in_range(count_segments_of(&scene, BRIEF_BYTES), 1, 4);
    rig_free(&scene.rig);
}

TEST(a_backlog_gets_segments_of_the_full_size)
{
    struct scene scene;
    begin(&scene, FLUSH_ALWAYS);
    publish(&scene, 7 * COUNT_PER_BRIEF, BODY_BYTES, false);
    assert_int_equal(count_segments_of(&scene, BRIEF_BYTES), 2);
    assert_int_equal(count_segments_of(&scene, SEGMENT_BYTES), 2);
    rig_free(&scene.rig);
}

TEST(small_batches_have_zeros_written_ahead_and_within_the_file)
{
    struct scene scene;
    begin(&scene, FLUSH_ALWAYS);
    int count = PRIMING_BYTES / BLOCK_BYTES;
    assert_int_equal(publish(&scene, count, 10, false), count * BLOCK_BYTES + PRIMING_BYTES);
    publish(&scene, BRIEF_BYTES / BLOCK_BYTES, 10, false);
    assert_int_equal(count_segments_of(&scene, BRIEF_BYTES), 2);
    rig_cut_power(&scene.rig);
    rig_open(&scene.rig);
    assert_int_equal(range_set_size(store_lane_contents(lane_of(&scene)).numbers), scene.count);
    rig_free(&scene.rig);
}

TEST(large_batches_and_reused_files_get_no_zeros)
{
    struct scene scene;
    begin(&scene, FLUSH_ALWAYS);
    assert_int_equal(publish(&scene, 5, BODY_BYTES, true), 5 * (BODY_BYTES + BLOCK_BYTES));
    publish(&scene, 6 * COUNT_PER_BRIEF, BODY_BYTES, true);
    assert_in_range(publish(&scene, 100, 10, true), 100 * BLOCK_BYTES, 102 * BLOCK_BYTES);
    rig_free(&scene.rig);
}

TEST(what_is_not_synced_gets_no_zeros)
{
    struct scene scene;
    begin(&scene, FLUSH_EVERY_N);
    assert_int_equal(publish(&scene, 100, 10, true), 100 * BLOCK_BYTES);
    rig_free(&scene.rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(while_consumers_keep_up_the_log_goes_round_in_a_few_brief_files),
        cmocka_unit_test(a_backlog_gets_segments_of_the_full_size),
        cmocka_unit_test(small_batches_have_zeros_written_ahead_and_within_the_file),
        cmocka_unit_test(large_batches_and_reused_files_get_no_zeros),
        cmocka_unit_test(what_is_not_synced_gets_no_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
