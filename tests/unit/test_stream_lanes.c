/* Trimming a stream's lane and finding a time in it. Sample N arrives at 1000 + N ms. */
#include "support/samples.h"
#include "support/unit.h"

enum {
    COUNT = 60000,
    BODY_BYTES = 600,
};

static struct store_lane *fill(struct rig *rig, uint64_t *owner)
{
    rig_init(rig, 1, 40 * MIB);
    rig_open(rig);
    *owner = sample_define(rig->store);
    struct store_lane *lane = store_open_lane(rig->store, *owner, LANE_KIND_STREAM);
    for (uint64_t number = 0; number < COUNT; number++) {
        struct message *message = sample_new(number, BODY_BYTES);
        store_append(rig->store, message, &(struct store_target){lane, number}, 1);
        message_unref(message);
    }
    rig_run(rig);
    return lane;
}

static uint64_t first_of(const struct store_lane *lane)
{
    struct lane_contents contents = store_lane_contents(lane);
    assert_int_equal(contents.body_bytes, range_set_size(contents.numbers) * BODY_BYTES);
    return range_set_lowest(contents.numbers);
}

TEST(trimming_is_right_to_a_hundredth_and_survives_any_ending)
{
    struct rig rig;
    uint64_t owner;
    struct store_lane *lane = fill(&rig, &owner);
    store_trim(rig.store, lane, &(struct retention){1000 + 20000, UINT64_MAX, COUNT});
    uint64_t first = first_of(lane);
    assert_in_range(first, 20000 - COUNT / 100, 20000);

    rig_wait(&rig, 100);
    rig_kill(&rig);
    rig_open(&rig);
    rig_stop(&rig);
    rig_open(&rig);
    lane = store_find_lane(rig.store, owner, LANE_KIND_STREAM);
    assert_int_equal(first_of(lane), first);
    store_trim(rig.store, lane, &(struct retention){0, (uint64_t)10000 * BODY_BYTES, COUNT});
    assert_in_range(first_of(lane), 50000, 50000 + COUNT / 100);

    store_trim(rig.store, lane, &(struct retention){UINT64_MAX, 0, COUNT - 5});
    assert_int_equal(first_of(lane), COUNT - 5);
    store_trim(rig.store, lane, &(struct retention){0, 1, COUNT});
    assert_int_equal(first_of(lane), COUNT - 1);
    rig_free(&rig);
}

static void note_first(void *context, const struct fetch_result *result)
{
    assert_null(result->error);
    *(uint64_t *)context = fetched_messages_first(result->messages)->number;
    assert_true(result->passed_below <= *(uint64_t *)context);
}

TEST(a_time_is_found_exactly_without_reading_what_came_long_before)
{
    struct rig rig;
    uint64_t owner;
    struct store_lane *lane = fill(&rig, &owner);
    assert_in_range(store_lane_first_since(lane, 1000 + 55555), 55555 - COUNT / 100, 55555);

    /* Only the indexes can get a read past this. */
    memset(sim_disk_find(&rig.disk, "data/wal/0000000001.log")->bytes.data + MIB, 0, 10 * MIB);
    uint64_t found = 0;
    store_fetch(rig.store, &(struct fetch_request){.lane = lane,
                                                   .numbers = store_lane_contents(lane).numbers,
                                                   .below = UINT64_MAX,
                                                   .limit_bytes = KIB,
                                                   .since_ms = 1000 + 55555,
                                                   .done = note_first,
                                                   .context = &found});
    rig_run(&rig);
    assert_int_equal(found, 55555);
    rig_free(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trimming_is_right_to_a_hundredth_and_survives_any_ending),
        cmocka_unit_test(a_time_is_found_exactly_without_reading_what_came_long_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
