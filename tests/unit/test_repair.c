/* A repair on a disk that loses power, fills up or fails to read. */
#include <errno.h>
#include <xxhash.h>

#include "maintenance/tools.h"
#include "support/samples.h"
#include "support/unit.h"

#define SECOND_SEGMENT "data/wal/0000000002.log"

enum {
    SEGMENT_BYTES = 64 * KIB,
    MESSAGE_COUNT = 100,
    BODY_BYTES = 2000,
    QUEUE_ID = 7,
    DAMAGED_OFFSET = 5 * BLOCK_BYTES + 1000,
};

static void define(struct rig *rig, uint64_t id, uint64_t kind, struct slice fields)
{
    store_define(rig->store, &(struct stored_definition){id, kind, fields});
}

/* A stopped store. Its virtual host lacks its exchanges, so there is always something to repair. */
static void begin(struct rig *rig, uint64_t seed)
{
    rig_init(rig, seed, SEGMENT_BYTES);
    rig_open(rig);
    define(rig, 1, 1, SLICE("\1/"));
    define(rig, QUEUE_ID, 3, SLICE("\1\0\1q\0"));
    for (uint64_t serial = 1; serial <= MESSAGE_COUNT; serial++) {
        sample_append(rig->store, QUEUE_ID, serial, BODY_BYTES);
        rig_run(rig);
    }
    rig_stop(rig);
}

static void damage(struct rig *rig)
{
    struct sim_file *file = sim_disk_find(&rig->disk, SECOND_SEGMENT);
    file->bytes.data[DAMAGED_OFFSET] ^= 1;
    file->durable.data[DAMAGED_OFFSET] ^= 1;
}

static bool run_tool(struct rig *rig, bool (*tool)(struct tool_run *, struct error *))
{
    struct tool_run run = {.data_dir = "data"};
    layout_init(&run.layout, &rig->disk.disk, run.data_dir, NULL, NULL);
    run.layout.segment_size_bytes = SEGMENT_BYTES;
    bool ok = tool(&run, &rig->error);
    buffer_free(&run.out);
    layout_free(&run.layout);
    assert_int_equal(sim_disk_open_count(&rig->disk), 0);
    return ok;
}

static uint64_t live_count(const struct rig *rig)
{
    struct store_lane *lane = store_find_lane(rig->store, QUEUE_ID, LANE_KIND_DURABLE);
    return range_set_size(store_lane_contents(lane).numbers);
}

static void expect_all_but_one(struct rig *rig)
{
    assert_true(run_tool(rig, tool_verify));
    assert_int_equal(sim_disk_count(&rig->disk, "repair.tmp"), 0);
    rig_open(rig);
    struct fetched_messages messages = {0};
    assert_true(sample_load(rig, store_find_lane(rig->store, QUEUE_ID, LANE_KIND_DURABLE),
                            &messages, &rig->error));
    assert_int_equal(fetched_messages_count(&messages), MESSAGE_COUNT - 1);
    samples_free(&messages);
}

TEST(a_repair_may_lose_power_at_any_step)
{
    bool has_finished = false;
    for (int64_t steps = 0; !has_finished; steps++) {
        struct rig rig;
        begin(&rig, (uint64_t)steps + 1);
        damage(&rig);
        rig.disk.steps_left = steps;
        has_finished = run_tool(&rig, tool_repair);
        sim_disk_reboot(&rig.disk);
        if (rig_try_open(&rig)) {
            assert_true(live_count(&rig) >= MESSAGE_COUNT - 1);
            rig_stop(&rig);
        } else {
            assert_non_null(strstr(rig.error.message, "a repair was interrupted"));
        }
        assert_true(run_tool(&rig, tool_repair));
        assert_int_equal(sim_disk_count(&rig.disk, "/damaged-"), 1);
        expect_all_but_one(&rig);
        rig_free(&rig);
    }
}

TEST(a_repair_may_run_out_of_space)
{
    struct rig rig;
    begin(&rig, 1);
    damage(&rig);
    rig.disk.disk.remove(&rig.disk.disk, "data/wal/reserve.log.tmp");
    rig.disk.disk.remove(&rig.disk.disk, "data/wal/spare.log.tmp");
    uint64_t used_bytes = rig.disk.capacity_bytes = rig.disk.used_bytes;
    for (; !run_tool(&rig, tool_repair); rig.disk.capacity_bytes += BLOCK_BYTES) {
        assert_int_equal(rig.error.code, ENOSPC);
        assert_true(rig.disk.used_bytes <= used_bytes);
    }
    assert_in_range(rig.disk.capacity_bytes - used_bytes, 1, MESSAGE_COUNT * BODY_BYTES * 5 / 4);
    rig.disk.capacity_bytes = GIB;
    expect_all_but_one(&rig);
    rig_free(&rig);
}

struct scratched_disk {
    struct rig rig;
    int64_t (*read)(struct disk *disk, int handle, void *destination, size_t size, uint64_t offset);
};

static int64_t read_scratched(struct disk *disk, int handle, void *destination, size_t size,
                              uint64_t offset)
{
    struct scratched_disk *scratched = CONTAINER_OF(disk, struct scratched_disk, rig.disk.disk);
    const struct sim_file *file = sim_disk_find(&scratched->rig.disk, SECOND_SEGMENT);
    int64_t count = scratched->read(disk, handle, destination, size, offset);
    bool is_hit = file && offset <= DAMAGED_OFFSET && DAMAGED_OFFSET < offset + (uint64_t)count &&
                  memcmp(destination, file->bytes.data + offset, (size_t)count) == 0;
    return is_hit ? -EIO : count;
}

TEST(a_block_that_cannot_be_read_costs_only_what_it_held)
{
    struct scratched_disk scratched;
    struct rig *rig = &scratched.rig;
    begin(rig, 1);
    scratched.read = rig->disk.disk.read;
    rig->disk.disk.read = read_scratched;
    assert_true(run_tool(rig, tool_repair));
    expect_all_but_one(rig);
    rig_free(rig);
}

TEST(a_newer_format_is_refused)
{
    struct rig rig;
    begin(&rig, 1);
    uint8_t *header = sim_disk_find(&rig.disk, SECOND_SEGMENT)->bytes.data;
    header[8] = FORMAT_VERSION + 1;
    set_le64(header + FILE_HEADER_BYTES - 8, XXH3_64bits(header, FILE_HEADER_BYTES - 8));
    rig.disk.steps_left = 0;
    assert_false(run_tool(&rig, tool_repair));
    assert_int_equal(rig.error.code, STORE_INCOMPATIBLE);
    rig_free(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repair_may_lose_power_at_any_step),
        cmocka_unit_test(a_repair_may_run_out_of_space),
        cmocka_unit_test(a_block_that_cannot_be_read_costs_only_what_it_held),
        cmocka_unit_test(a_newer_format_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
