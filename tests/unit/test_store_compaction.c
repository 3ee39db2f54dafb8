/* Compaction, where it takes control over the clock or the disk to see it. */
#include "store/payload.h"
#include "support/samples.h"
#include "support/unit.h"

enum {
    SEGMENT_BYTES = 256 * KIB,
    BODY_BYTES = 1000,
    COUNT = 2000, /* of messages: eight segments' worth */
    ALL_PASSES_MS = 30000,
};

struct scene {
    struct rig rig;
    uint64_t owners[2];
};

static struct store_lane *lane_of(const struct scene *scene, size_t index)
{
    return store_open_lane(scene->rig.store, scene->owners[index], LANE_KIND_DURABLE);
}

/* The serials alternate between two lanes, and a number is half its serial. */
static void begin(struct scene *scene)
{
    rig_init(&scene->rig, 1, SEGMENT_BYTES);
    rig_open(&scene->rig);
    scene->owners[0] = sample_define(scene->rig.store);
    scene->owners[1] = sample_define(scene->rig.store);
    for (uint64_t serial = 0; serial < COUNT; serial++) {
        sample_append(scene->rig.store, scene->owners[serial % 2], serial, BODY_BYTES);
        if (serial % 50 == 49)
            rig_run(&scene->rig);
    }
}

static void keep_one_in(struct scene *scene, uint64_t step)
{
    for (size_t i = 0; i < 2; i++)
        for (uint64_t number = 0; number < COUNT / 2; number++)
            if (number % step != 0 &&
                range_set_intersects(store_lane_contents(lane_of(scene, i)).numbers,
                                     range_of_one(number)))
                store_settle(scene->rig.store, lane_of(scene, i), range_of_one(number), BODY_BYTES);
    store_commit_all(scene->rig.store);
}

static void expect_one_in(struct scene *scene, uint64_t step)
{
    for (size_t i = 0; i < 2; i++) {
        struct fetched_messages messages = {0};
        struct error error;
        if (!sample_load(&scene->rig, lane_of(scene, i), &messages, &error))
            fail_msg("%s", error.message);
        assert_int_equal(fetched_messages_count(&messages), COUNT / 2 / step);
        for (size_t at = 0; at < fetched_messages_count(&messages); at++)
            sample_check(fetched_messages_at(&messages, at)->message, 2 * at * step + i);
        samples_free(&messages);
    }
}

static size_t segment_count(const struct scene *scene)
{
    return sim_disk_count(&scene->rig.disk, "wal/0");
}

static struct sim_file *find_merged(const struct scene *scene)
{
    for (size_t i = 0; i < sim_names_count(&scene->rig.disk.names); i++) {
        const struct sim_name *name = sim_names_at(&scene->rig.disk.names, i);
        struct file_header header;
        struct error error;
        if (strstr(name->path, "wal/0") &&
            file_header_read(buffer_slice(&name->file->bytes), FILE_SEGMENT, &header, &error) &&
            header.merged_from > 0)
            return name->file;
    }
    return NULL;
}

TEST(what_is_left_lies_together_by_lane)
{
    struct scene scene;
    begin(&scene);
    keep_one_in(&scene, 100);
    rig_wait(&scene.rig, ALL_PASSES_MS);
    assert_in_range(segment_count(&scene), 2, 3);

    struct slice bytes = buffer_slice(&find_merged(&scene)->bytes);
    struct file_header header;
    file_header_read(bytes, FILE_SEGMENT, &header, &scene.rig.error);
    struct record_cursor cursor = record_cursor_of(
        slice_of(bytes.data + BLOCK_BYTES, bytes.size - BLOCK_BYTES), BLOCK_BYTES, header.salt);
    uint64_t changes_of_lane = 0;
    uint64_t lane = 0;
    struct message_record message;
    for (struct record record; record_next(&cursor, &record) && record.type == RECORD_MESSAGE;) {
        assert_true(message_record_read(record.payload, &message));
        changes_of_lane += message.serial % 2 != lane;
        lane = message.serial % 2;
    }
    assert_int_equal(changes_of_lane, 1);
    expect_one_in(&scene, 100);
    rig_free(&scene.rig);
}

TEST(a_pass_that_would_gain_nothing_does_not_run)
{
    struct scene scene;
    begin(&scene);
    scene.rig.options.segment_count = 1;
    scene.rig.options.compaction.threshold = 0;
    keep_one_in(&scene, 100);
    rig_stop(&scene.rig);
    rig_open(&scene.rig);
    rig_wait(&scene.rig, ALL_PASSES_MS);
    uint64_t syncs = scene.rig.disk.sync_count;
    rig_wait(&scene.rig, ALL_PASSES_MS);
    assert_int_equal(scene.rig.disk.sync_count, syncs);
    expect_one_in(&scene, 100);
    rig_free(&scene.rig);
}

TEST(a_damaged_outline_or_index_of_a_compacted_segment_is_rebuilt)
{
    for (int is_outline = 0; is_outline <= 1; is_outline++) {
        struct scene scene;
        begin(&scene);
        keep_one_in(&scene, 100);
        rig_wait(&scene.rig, ALL_PASSES_MS);
        rig_stop(&scene.rig);
        struct buffer *bytes = &find_merged(&scene)->bytes;
        bytes->data[is_outline ? FILE_HEADER_BYTES : bytes->size - 1] ^= 1;
        rig_open(&scene.rig);
        expect_one_in(&scene, 100);
        rig_free(&scene.rig);
    }
}

TEST(a_backup_holds_up_deletion_and_replacement_but_no_reader)
{
    struct scene scene;
    begin(&scene);
    scene.rig.disk.locked_path = "data/wal/backup.lock";
    size_t count = segment_count(&scene);
    keep_one_in(&scene, 200);
    rig_wait(&scene.rig, ALL_PASSES_MS);
    assert_in_range(segment_count(&scene), count, count + 1);
    assert_null(find_merged(&scene));
    expect_one_in(&scene, 200);
    assert_null(strstr(rig_log(&scene.rig), "can't lock"));

    scene.rig.disk.locked_path = NULL;
    rig_wait(&scene.rig, ALL_PASSES_MS);
    assert_non_null(find_merged(&scene));
    expect_one_in(&scene, 200);
    rig_free(&scene.rig);
}

TEST(a_few_large_finished_messages_among_many_small_live_ones_are_reclaimed)
{
    struct scene scene;
    rig_init(&scene.rig, 1, MIB);
    rig_open(&scene.rig);
    scene.owners[0] = sample_define(scene.rig.store);
    for (uint64_t number = 0; number < 1000; number++) {
        bool is_large = number % 50 == 0;
        sample_append(scene.rig.store, scene.owners[0], number, is_large ? 200 * KIB : 10);
        if (is_large)
            store_settle(scene.rig.store, lane_of(&scene, 0), range_of_one(number), 200 * KIB);
    }
    rig_wait(&scene.rig, ALL_PASSES_MS);
    assert_in_range(store_space(scene.rig.store).used_bytes, 0, MIB + 200 * KIB);
    rig_free(&scene.rig);
}

TEST(a_few_stuck_messages_that_many_lanes_share_do_not_pin_a_segment)
{
    struct scene scene;
    struct store_target targets[200];
    rig_init(&scene.rig, 1, SEGMENT_BYTES);
    rig_open(&scene.rig);
    struct store *store = scene.rig.store;
    scene.owners[0] = sample_define(store);
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        targets[i].lane = store_open_lane(store, sample_define(store), LANE_KIND_DURABLE);
    for (uint64_t number = 0; number < COUNT; number++) {
        sample_append(store, scene.owners[0], number, BODY_BYTES);
        store_settle(store, lane_of(&scene, 0), range_of_one(number), BODY_BYTES);
        if (number % 100 != 0)
            continue;
        struct message *broadcast = sample_new(number, BODY_BYTES);
        for (size_t i = 0; i < COUNT_OF(targets); i++)
            targets[i].number = number / 100;
        store_append(store, broadcast, targets, COUNT_OF(targets));
        message_unref(broadcast);
    }
    rig_wait(&scene.rig, ALL_PASSES_MS);
    assert_in_range(store_space(store).used_bytes, 0, 2 * SEGMENT_BYTES);
    rig_free(&scene.rig);
}

TEST(a_segment_that_one_lane_of_two_still_needs_is_not_even_tried)
{
    struct scene scene;
    struct store_target targets[2];
    rig_init(&scene.rig, 1, SEGMENT_BYTES);
    rig_open(&scene.rig);
    struct store *store = scene.rig.store;
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        targets[i].lane = store_open_lane(store, sample_define(store), LANE_KIND_DURABLE);
    for (uint64_t number = 0; number < COUNT; number++) {
        struct message *message = sample_new(number, BODY_BYTES);
        targets[0].number = targets[1].number = number;
        store_append(store, message, targets, COUNT_OF(targets));
        store_settle(store, targets[0].lane, range_of_one(number), BODY_BYTES);
        message_unref(message);
    }
    rig_wait(&scene.rig, 2000);
    uint64_t syncs = scene.rig.disk.sync_count;
    rig_wait(&scene.rig, ALL_PASSES_MS);
    assert_int_equal(scene.rig.disk.sync_count, syncs);
    rig_free(&scene.rig);
}

TEST(a_disk_without_a_free_byte_is_compacted_from_the_reserve)
{
    struct scene scene;
    begin(&scene);
    rig_wait(&scene.rig, 1000);
    scene.rig.disk.capacity_bytes = scene.rig.disk.used_bytes;
    keep_one_in(&scene, 4);
    rig_wait(&scene.rig, ALL_PASSES_MS);
    assert_in_range(store_space(scene.rig.store).used_bytes, 0, COUNT * BODY_BYTES / 2);
    assert_false(store_space(scene.rig.store).is_full);
    expect_one_in(&scene, 4);
    rig_free(&scene.rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_left_lies_together_by_lane),
        cmocka_unit_test(a_pass_that_would_gain_nothing_does_not_run),
        cmocka_unit_test(a_damaged_outline_or_index_of_a_compacted_segment_is_rebuilt),
        cmocka_unit_test(a_backup_holds_up_deletion_and_replacement_but_no_reader),
        cmocka_unit_test(a_few_large_finished_messages_among_many_small_live_ones_are_reclaimed),
        cmocka_unit_test(a_few_stuck_messages_that_many_lanes_share_do_not_pin_a_segment),
        cmocka_unit_test(a_segment_that_one_lane_of_two_still_needs_is_not_even_tried),
        cmocka_unit_test(a_disk_without_a_free_byte_is_compacted_from_the_reserve),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
