#include <errno.h>
#include <stdio.h>
#include <xxhash.h>

#include "store/format.h"
#include "support/samples.h"
#include "support/unit.h"

#define FIRST_SEGMENT "data/wal/0000000001.log"

enum {
    SEGMENT_BYTES = MIB
};

/* Opens a new store with one owner in it, and returns that. */
static uint64_t begin(struct rig *rig, uint64_t segment_size_bytes)
{
    rig_init(rig, 1, segment_size_bytes);
    rig_open(rig);
    uint64_t owner = sample_define(rig->store);
    rig_run(rig);
    return owner;
}

static struct store_lane *lane_of(const struct rig *rig, uint64_t owner)
{
    return store_find_lane(rig->store, owner, LANE_KIND_DURABLE);
}

/* The lane must hold the serials from `first` to `last`. */
static void expect(struct rig *rig, struct store_lane *lane, uint64_t first, uint64_t last)
{
    struct fetched_messages messages = {0};
    struct error error;
    if (!sample_load(rig, lane, &messages, &error))
        fail_msg("%s", error.message);
    assert_int_equal(fetched_messages_count(&messages), last + 1 - first);
    for (uint64_t serial = first; serial <= last; serial++)
        sample_check(fetched_messages_at(&messages, serial - first)->message, serial);
    samples_free(&messages);
}

static void flip(struct rig *rig, const char *path, size_t offset)
{
    struct sim_file *file = sim_disk_find(&rig->disk, path);
    assert_true(offset < file->bytes.size);
    file->bytes.data[offset] ^= 0x10;
}

TEST(what_gathers_during_a_sync_shares_the_next)
{
    struct rig rig;
    uint64_t owner = begin(&rig, SEGMENT_BYTES);
    uint64_t syncs_before = rig.disk.sync_count;
    log_position first = sample_append(rig.store, owner, 1, 10);
    log_position last = 0;
    for (uint64_t serial = 2; serial <= 100; serial++) {
        store_flush(rig.store, rig.clock.now_ms);
        last = sample_append(rig.store, owner, serial, 10);
    }
    assert_true(store_committed(rig.store) < first);

    manual_executor_step(&rig.writing);
    assert_true(store_committed(rig.store) >= first && store_committed(rig.store) < last);
    rig_run(&rig);
    assert_true(store_committed(rig.store) >= last);
    assert_int_equal(rig.disk.sync_count - syncs_before, 2);
    rig_free(&rig);
}

TEST(a_failed_sync_commits_nothing_more_and_is_not_retried)
{
    struct rig rig;
    uint64_t owner = begin(&rig, SEGMENT_BYTES);
    rig.disk.sync_errno = EIO;
    log_position position = sample_append(rig.store, owner, 1, 10);
    rig_run(&rig);
    uint64_t syncs = rig.disk.sync_count;

    rig.disk.sync_errno = 0;
    sample_append(rig.store, owner, 2, 10);
    rig_wait(&rig, 5000);
    assert_contains(store_failure(rig.store)->message, "can't sync " FIRST_SEGMENT);
    assert_true(store_committed(rig.store) < position);
    assert_int_equal(rig.disk.sync_count, syncs);
    rig_free(&rig);
}

TEST(a_tail_that_was_only_written_is_synced_before_it_is_served)
{
    struct rig rig;
    uint64_t owner = begin(&rig, SEGMENT_BYTES);
    rig.disk.sync_errno = EIO;
    sample_append(rig.store, owner, 1, 10);
    rig_run(&rig);
    rig_kill(&rig);
    rig.disk.sync_errno = 0;
    rig_open(&rig);

    const struct sim_file *file = sim_disk_find(&rig.disk, FIRST_SEGMENT);
    assert_true(slice_equals(buffer_slice(&file->bytes), buffer_slice(&file->durable)));
    expect(&rig, lane_of(&rig, owner), 1, 1);
    rig_free(&rig);
}

TEST(without_room_for_a_segment_it_waits_and_goes_on)
{
    struct rig rig;
    uint64_t owner = begin(&rig, SEGMENT_BYTES);
    rig.disk.resize_errno = ENOSPC;
    log_position position = 0;
    for (uint64_t serial = 1; serial <= 30; serial++)
        position = sample_append(rig.store, owner, serial, 100 * KIB);
    rig_wait(&rig, 5000);
    assert_null(store_failure(rig.store));
    assert_true(store_committed(rig.store) < position);
    assert_contains(rig_log(&rig), "No space left on device");

    rig.disk.resize_errno = 0;
    rig_wait(&rig, 5000);
    assert_true(store_committed(rig.store) >= position);
    expect(&rig, lane_of(&rig, owner), 1, 30);
    rig_free(&rig);
}

TEST(settlements_reach_the_file_within_100_ms)
{
    struct rig rig;
    uint64_t owner = begin(&rig, SEGMENT_BYTES);
    for (uint64_t serial = 1; serial <= 5; serial++)
        sample_append(rig.store, owner, serial, 10);
    rig_wait(&rig, 1000);
    uint64_t syncs = rig.disk.sync_count;
    store_settle(rig.store, lane_of(&rig, owner), (struct range){0, 3}, 30);
    rig_wait(&rig, 100);
    assert_int_equal(rig.disk.sync_count, syncs);

    rig_kill(&rig);
    rig_open(&rig);
    assert_int_equal(store_lane_contents(lane_of(&rig, owner)).body_bytes, 20);
    expect(&rig, lane_of(&rig, owner), 4, 5);
    rig_free(&rig);
}

TEST(a_volatile_lane_is_read_back_and_is_gone_after_a_restart)
{
    struct rig rig;
    uint64_t owner = begin(&rig, SEGMENT_BYTES);
    struct store_lane *lane = store_open_lane(rig.store, owner, LANE_KIND_VOLATILE);
    for (uint64_t serial = 1; serial <= 6; serial++) {
        struct message *message = sample_new(serial, serial * 100 * KIB);
        struct store_target with_holes = {lane, serial * 3};
        assert_int_equal(store_append(rig.store, message, &with_holes, 1), 0);
        message_unref(message);
    }
    expect(&rig, lane, 1, 6);
    rig_stop(&rig);
    rig_open(&rig);
    assert_null(store_find_lane(rig.store, owner, LANE_KIND_VOLATILE));
    rig_wait(&rig, 5000);
    assert_int_equal(sim_disk_count(&rig.disk, "wal/0"), 1);
    rig_free(&rig);
}

TEST(a_shared_large_body_lasts_until_its_last_lane_settles)
{
    struct rig rig;
    uint64_t owners[] = {begin(&rig, SEGMENT_BYTES), 0};
    owners[1] = sample_define(rig.store);
    struct store_target targets[2];
    for (size_t i = 0; i < 2; i++)
        targets[i] =
            (struct store_target){store_open_lane(rig.store, owners[i], LANE_KIND_DURABLE), 0};
    struct message *message = sample_new(1, 9 * MIB + 1);
    store_append(rig.store, message, targets, 2);
    message_unref(message);
    store_settle(rig.store, targets[0].lane, range_of_one(0), 9 * MIB + 1);
    rig_wait(&rig, 5000);
    assert_in_range(sim_disk_count(&rig.disk, "wal/0"), 10, 15);

    rig_cut_power(&rig);
    rig_open(&rig);
    expect(&rig, lane_of(&rig, owners[1]), 1, 1);
    store_undefine(rig.store, owners[1]);
    rig_wait(&rig, 5000);
    assert_int_equal(sim_disk_count(&rig.disk, "wal/0"), 1);
    rig_free(&rig);
}

TEST(only_a_clean_stop_remembers_what_was_not_delivered)
{
    struct rig rig;
    uint64_t owner = begin(&rig, SEGMENT_BYTES);
    for (uint64_t serial = 1; serial <= 5; serial++)
        sample_append(rig.store, owner, serial, 10);
    store_lane_set_delivered_below(lane_of(&rig, owner), 2);
    rig_stop(&rig);
    rig_open(&rig);
    assert_int_equal(store_lane_contents(lane_of(&rig, owner)).delivered_below, 2);

    rig_kill(&rig); /* before it has logged anything */
    rig_open(&rig);
    assert_int_equal(store_lane_contents(lane_of(&rig, owner)).delivered_below, 5);
    rig_free(&rig);
}

TEST(ids_and_serials_go_on_after_what_they_named_is_gone)
{
    struct rig rig;
    uint64_t owner = begin(&rig, SEGMENT_BYTES);
    sample_append(rig.store, owner, 77, 10);
    store_undefine(rig.store, owner);
    rig_stop(&rig);
    rig_open(&rig);
    assert_true(store_new_id(rig.store) > owner);
    assert_int_equal(store_last_serial(rig.store), 77);
    rig_free(&rig);
}

TEST(changes_to_definitions_bring_on_a_checkpoint)
{
    struct rig rig;
    begin(&rig, SEGMENT_BYTES);
    for (uint64_t i = 2; i < rig.options.changes_per_checkpoint; i++)
        sample_define(rig.store);
    rig_wait(&rig, 5000);
    assert_int_equal(sim_disk_count(&rig.disk, "meta/0"), 0);
    sample_define(rig.store);
    rig_run(&rig);
    assert_int_equal(sim_disk_count(&rig.disk, "meta/0"), 1);
    rig_free(&rig);
}

TEST(they_do_so_however_many_definitions_there_are)
{
    struct rig rig;
    begin(&rig, 4 * MIB);
    for (int i = 1; i < 24000; i++)
        sample_define(rig.store);
    rig_run(&rig);
    assert_int_equal(sim_disk_count(&rig.disk, "meta/0"), 1);
    for (uint64_t i = 0; i < rig.options.changes_per_checkpoint; i++)
        sample_define(rig.store);
    rig_run(&rig);
    assert_int_equal(sim_disk_count(&rig.disk, "meta/0"), 2);
    rig_free(&rig);
}

TEST(spaced_checkpoints_wait_for_half_as_many_changes_as_there_are_definitions)
{
    struct rig rig;
    rig_init(&rig, 1, 4 * MIB);
    rig.options.spaces_checkpoints = true;
    rig_open(&rig);
    for (int i = 0; i < 4000; i++)
        sample_define(rig.store);
    rig_run(&rig);
    for (int i = 1; i < 2000; i++)
        sample_define(rig.store);
    rig_run(&rig);
    assert_int_equal(sim_disk_count(&rig.disk, "meta/0"), 1);
    sample_define(rig.store);
    rig_run(&rig);
    assert_int_equal(sim_disk_count(&rig.disk, "meta/0"), 2);
    rig_free(&rig);
}

/* Each of the three messages has a batch of one block. Returns where the second starts. */
static uint32_t write_three_batches(struct rig *rig, uint64_t owner)
{
    uint32_t start = position_offset(store_committed(rig->store));
    for (uint64_t serial = 1; serial <= 3; serial++) {
        sample_append(rig->store, owner, serial, 1000);
        rig_run(rig);
    }
    return start + BLOCK_BYTES;
}

static void expect_refusal(struct rig *rig, const char *text)
{
    rig->disk.steps_left = 0; /* any change to a file would give another error */
    assert_false(rig_try_open(rig));
    assert_contains(rig->error.message, text);
    rig_free(rig);
}

TEST(damage_that_a_later_batch_calls_synced_is_corruption)
{
    const uint32_t records[] = {0, BATCH_HEADER_BYTES};
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        struct rig rig;
        uint32_t offset = write_three_batches(&rig, begin(&rig, SEGMENT_BYTES)) + records[i];
        rig_kill(&rig);
        flip(&rig, FIRST_SEGMENT, offset + 20);
        char text[80];
        snprintf(text, sizeof text, FIRST_SEGMENT " is corrupt at offset %u", offset);
        expect_refusal(&rig, text);
    }
}

TEST(damage_in_the_last_batch_is_a_torn_write_and_is_kept_aside)
{
    const uint32_t records[] = {0, BATCH_HEADER_BYTES};
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        struct rig rig;
        uint64_t owner = begin(&rig, SEGMENT_BYTES);
        uint32_t last = write_three_batches(&rig, owner) + BLOCK_BYTES;
        rig_kill(&rig);
        flip(&rig, FIRST_SEGMENT, last + records[i] + 20);
        rig_open(&rig);
        expect(&rig, lane_of(&rig, owner), 1, 2);
        assert_contains(rig_log(&rig), "torn write");
        assert_int_equal(sim_disk_count(&rig.disk, ".cut-"), 1);
        rig_free(&rig);
    }
}

TEST(an_idle_log_vouches_for_its_last_batch)
{
    struct rig rig;
    uint32_t last = write_three_batches(&rig, begin(&rig, SEGMENT_BYTES)) + BLOCK_BYTES;
    rig_wait(&rig, 1000);
    rig_kill(&rig);
    flip(&rig, FIRST_SEGMENT, last + 100);
    expect_refusal(&rig, "is corrupt");
}

TEST(the_next_segment_vouches_for_the_end_of_one)
{
    struct rig rig;
    uint32_t last = write_three_batches(&rig, begin(&rig, SEGMENT_BYTES)) + BLOCK_BYTES;
    rig_kill(&rig);
    rig_open(&rig);
    rig_kill(&rig);
    flip(&rig, FIRST_SEGMENT, last + 100);
    expect_refusal(&rig, FIRST_SEGMENT " is corrupt");
}

TEST(a_damaged_message_before_the_checkpoint_stops_the_read_at_it)
{
    struct rig rig;
    uint64_t owner = begin(&rig, SEGMENT_BYTES);
    uint32_t offset = write_three_batches(&rig, owner) + BATCH_HEADER_BYTES;
    rig_stop(&rig);
    flip(&rig, FIRST_SEGMENT, offset + 500);
    rig_open(&rig);

    struct fetched_messages messages = {0};
    struct error error;
    assert_false(sample_load(&rig, lane_of(&rig, owner), &messages, &error));
    assert_int_equal(fetched_messages_count(&messages), 1);
    char text[80];
    snprintf(text, sizeof text, FIRST_SEGMENT " is corrupt at offset %u", offset);
    assert_contains(error.message, text);
    samples_free(&messages);
    rig_free(&rig);
}

TEST(damage_in_one_lane_does_not_hold_up_another)
{
    struct rig rig;
    uint64_t damaged = begin(&rig, SEGMENT_BYTES);
    uint64_t sound = sample_define(rig.store);
    uint32_t offset = 0;
    for (uint64_t serial = 1; serial <= 20; serial++) {
        log_position end = sample_append(rig.store, damaged, serial, 100);
        offset = serial == 5 ? position_offset(end) - 10 : offset;
        sample_append(rig.store, sound, serial, 100);
    }
    rig_stop(&rig);
    flip(&rig, FIRST_SEGMENT, offset);
    rig_open(&rig);
    expect(&rig, lane_of(&rig, sound), 1, 20);

    struct fetched_messages messages = {0};
    assert_false(sample_load(&rig, lane_of(&rig, damaged), &messages, &rig.error));
    assert_int_equal(fetched_messages_count(&messages), 4);
    samples_free(&messages);
    rig_free(&rig);
}

TEST(a_batch_far_behind_a_huge_damaged_one_still_vouches_for_it)
{
    struct rig rig;
    uint64_t owner = begin(&rig, 30 * MIB);
    uint32_t start = position_offset(store_committed(rig.store));
    store_group_begin(rig.store, 0);
    for (uint64_t serial = 1; serial <= 200; serial++)
        sample_append(rig.store, owner, serial, 100 * KIB);
    store_group_end(rig.store);
    rig_wait(&rig, 1000);
    rig_kill(&rig);
    flip(&rig, FIRST_SEGMENT, start + 20);
    expect_refusal(&rig, "is corrupt");
}

static uint32_t find_index(struct rig *rig)
{
    struct slice bytes = buffer_slice(&sim_disk_find(&rig->disk, FIRST_SEGMENT)->bytes);
    struct file_header header;
    assert_true(file_header_read(bytes, FILE_SEGMENT, &header, &rig->error));
    struct record_cursor cursor = record_cursor_of(
        slice_of(bytes.data + BLOCK_BYTES, bytes.size - BLOCK_BYTES), BLOCK_BYTES, header.salt);
    struct record record;
    do
        assert_true(record_next(&cursor, &record));
    while (record.type != RECORD_INDEX);
    return record.offset;
}

TEST(interleaved_lanes_are_read_through_indexes_sound_or_damaged)
{
    struct rig rig;
    uint64_t owners[8] = {begin(&rig, 20 * MIB)};
    for (size_t i = 1; i < COUNT_OF(owners); i++)
        owners[i] = sample_define(rig.store);
    for (uint64_t serial = 1; serial <= 3000; serial++)
        for (size_t i = 0; i < COUNT_OF(owners); i++)
            sample_append(rig.store, owners[i], serial, 1000);
    expect(&rig, lane_of(&rig, owners[3]), 1, 3000);

    rig_stop(&rig);
    flip(&rig, FIRST_SEGMENT, find_index(&rig) + 30);
    rig_open(&rig);
    expect(&rig, lane_of(&rig, owners[7]), 1, 3000);
    rig_free(&rig);
}

TEST(a_missing_segment_is_refused)
{
    struct rig rig;
    uint64_t owner = begin(&rig, SEGMENT_BYTES);
    for (uint64_t serial = 1; serial <= 30; serial++)
        sample_append(rig.store, owner, serial, 100 * KIB);
    rig_stop(&rig);
    rig.disk.disk.remove(&rig.disk.disk, "data/wal/0000000002.log");
    expect_refusal(&rig, "data/wal/0000000002.log is missing");
}

TEST(a_file_of_another_store_is_refused)
{
    const char *const paths[] = {FIRST_SEGMENT, "data/meta/0000000001.checkpoint"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct rig rigs[2];
        for (size_t j = 0; j < 2; j++) {
            begin(&rigs[j], SEGMENT_BYTES);
            rig_stop(&rigs[j]);
        }
        rig_open(&rigs[0]);
        rig_kill(&rigs[0]);
        memcpy(sim_disk_find(&rigs[0].disk, paths[i])->bytes.data,
               sim_disk_find(&rigs[1].disk, paths[i])->bytes.data, FILE_HEADER_BYTES);
        expect_refusal(&rigs[0], "another store");
        rig_free(&rigs[1]);
    }
}

TEST(a_newer_format_is_refused)
{
    struct rig rig;
    begin(&rig, SEGMENT_BYTES);
    rig_stop(&rig);
    uint8_t *header = sim_disk_find(&rig.disk, FIRST_SEGMENT)->bytes.data;
    set_le32(header + 8, FORMAT_VERSION + 1);
    set_le64(header + 120, XXH3_64bits(header, 120));
    expect_refusal(&rig, "run a newer StoatMQ");
}

TEST(an_unknown_record_is_refused_unless_it_says_otherwise)
{
    for (int is_skippable = 0; is_skippable < 2; is_skippable++) {
        struct rig rig;
        uint64_t owner = begin(&rig, SEGMENT_BYTES);
        uint32_t last = write_three_batches(&rig, owner) + BLOCK_BYTES;
        rig_kill(&rig);
        struct buffer *bytes = &sim_disk_find(&rig.disk, FIRST_SEGMENT)->bytes;
        struct file_header header;
        assert_true(file_header_read(buffer_slice(bytes), FILE_SEGMENT, &header, &rig.error));
        bytes->data[last + BATCH_HEADER_BYTES + 12] = 200;
        bytes->data[last + BATCH_HEADER_BYTES + 13] = (uint8_t)is_skippable;
        records_seal(bytes->data + last, BLOCK_BYTES, last, header.salt);

        if (is_skippable) {
            rig_open(&rig);
            expect(&rig, lane_of(&rig, owner), 1, 2);
            rig_free(&rig);
        } else {
            expect_refusal(&rig, "records of type 200");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_gathers_during_a_sync_shares_the_next),
        cmocka_unit_test(a_failed_sync_commits_nothing_more_and_is_not_retried),
        cmocka_unit_test(a_tail_that_was_only_written_is_synced_before_it_is_served),
        cmocka_unit_test(without_room_for_a_segment_it_waits_and_goes_on),
        cmocka_unit_test(settlements_reach_the_file_within_100_ms),
        cmocka_unit_test(a_volatile_lane_is_read_back_and_is_gone_after_a_restart),
        cmocka_unit_test(a_shared_large_body_lasts_until_its_last_lane_settles),
        cmocka_unit_test(only_a_clean_stop_remembers_what_was_not_delivered),
        cmocka_unit_test(ids_and_serials_go_on_after_what_they_named_is_gone),
        cmocka_unit_test(changes_to_definitions_bring_on_a_checkpoint),
        cmocka_unit_test(they_do_so_however_many_definitions_there_are),
        cmocka_unit_test(spaced_checkpoints_wait_for_half_as_many_changes_as_there_are_definitions),
        cmocka_unit_test(damage_that_a_later_batch_calls_synced_is_corruption),
        cmocka_unit_test(damage_in_the_last_batch_is_a_torn_write_and_is_kept_aside),
        cmocka_unit_test(an_idle_log_vouches_for_its_last_batch),
        cmocka_unit_test(the_next_segment_vouches_for_the_end_of_one),
        cmocka_unit_test(a_damaged_message_before_the_checkpoint_stops_the_read_at_it),
        cmocka_unit_test(damage_in_one_lane_does_not_hold_up_another),
        cmocka_unit_test(a_batch_far_behind_a_huge_damaged_one_still_vouches_for_it),
        cmocka_unit_test(interleaved_lanes_are_read_through_indexes_sound_or_damaged),
        cmocka_unit_test(a_missing_segment_is_refused),
        cmocka_unit_test(a_file_of_another_store_is_refused),
        cmocka_unit_test(a_newer_format_is_refused),
        cmocka_unit_test(an_unknown_record_is_refused_unless_it_says_otherwise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
