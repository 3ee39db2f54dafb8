/* Random traffic on the store, with the power cut at a random step, also during recovery.
 * A model says what must be there afterwards, and what must not. */
#include <inttypes.h>
#include <stdio.h>

#include "support/samples.h"
#include "support/unit.h"

enum {
    SEEDS = 60,
    CRASHES_PER_SEED = 12,
    STEPS_PER_CRASH = 300,
    OWNERS = 3,
    SEGMENT_BYTES = 64 * KIB,
};

#define NEVER UINT64_MAX

/* Each position is 0 once a recovery has shown it to be durable. */
struct modelled {
    uint64_t serial;
    uint64_t number;
    size_t body_size;
    log_position stored_by;
    bool is_settled;
    log_position settled_by;
};

DEFINE_DEQUE(models, struct modelled);

struct world {
    struct rig rig;
    uint64_t first_seed;
    uint64_t seed;
    uint64_t owners[OWNERS];
    struct models lanes[OWNERS];
    uint64_t last_serial;
    uint64_t checked_count;
};

static uint64_t roll(struct world *world, uint64_t bound)
{
    return unit_random(&world->seed, bound);
}

static struct store_lane *lane_of(struct world *world, size_t index)
{
    return store_open_lane(world->rig.store, world->owners[index], LANE_KIND_DURABLE);
}

static void publish(struct world *world)
{
    size_t body_size = roll(world, 200) == 0 ? 300 * KIB : roll(world, 6000);
    struct message *message = sample_new(++world->last_serial, body_size);
    size_t first = roll(world, OWNERS);
    size_t count = 1 + roll(world, OWNERS - first);
    struct store_target targets[OWNERS];
    for (size_t i = 0; i < count; i++) {
        targets[i].lane = lane_of(world, first + i);
        targets[i].number = store_lane_contents(targets[i].lane).next_number;
    }
    log_position position = store_append(world->rig.store, message, targets, count);
    for (size_t i = 0; i < count; i++)
        models_push(&world->lanes[first + i], (struct modelled){message->serial, targets[i].number,
                                                                body_size, position, false, NEVER});
    message_unref(message);
}

static void settle(struct world *world)
{
    size_t index = roll(world, OWNERS);
    struct models *lane = &world->lanes[index];
    for (size_t i = 0, left = 1 + roll(world, 6); i < models_count(lane) && left > 0; i++) {
        struct modelled *model = models_at(lane, i);
        if (model->is_settled || roll(world, 4) == 0)
            continue;
        store_settle(world->rig.store, lane_of(world, index), range_of_one(model->number),
                     model->body_size);
        model->is_settled = true;
        if (roll(world, 8) == 0)
            model->settled_by = store_commit_all(world->rig.store);
        left--;
    }
}

static void take_step(struct world *world)
{
    struct rig *rig = &world->rig;
    uint64_t choice = roll(world, 20);
    if (choice < 6)
        publish(world);
    else if (choice < 10)
        settle(world);
    else if (choice < 13)
        manual_executor_step(&rig->writing);
    else if (choice < 16)
        manual_executor_step(&rig->upkeep);
    else
        store_flush(rig->store, rig->clock.now_ms += roll(world, 150));
}

static void require(const struct world *world, bool holds, const char *what, uint64_t serial)
{
    if (!holds)
        fail_msg("seed %" PRIu64 ": message %" PRIu64 " %s", world->first_seed, serial, what);
}

/* Makes the model what the store turned out to hold. */
static void check_lane(struct world *world, size_t index, log_position committed)
{
    struct fetched_messages found = {0};
    struct error error;
    if (!sample_load(&world->rig, lane_of(world, index), &found, &error))
        fail_msg("seed %" PRIu64 ": %s", world->first_seed, error.message);

    struct models *lane = &world->lanes[index];
    size_t next = 0;
    uint64_t body_bytes = 0;
    for (size_t left = models_count(lane); left > 0; left--) {
        struct modelled model = models_pop_first(lane);
        const struct message *message = next < fetched_messages_count(&found)
                                            ? fetched_messages_at(&found, next)->message
                                            : NULL;
        if (!message || message->serial != model.serial) {
            require(world, model.is_settled || model.stored_by > committed, "is lost",
                    model.serial);
            continue;
        }
        require(world, model.settled_by > committed, "is back", model.serial);
        assert_int_equal(message->body_size, model.body_size);
        sample_check(message, model.serial);
        models_push(
            lane, (struct modelled){model.serial, model.number, model.body_size, 0, false, NEVER});
        body_bytes += model.body_size;
        next++;
    }
    require(world, next == fetched_messages_count(&found), "is out of place", next);
    assert_int_equal(store_lane_contents(lane_of(world, index)).body_bytes, body_bytes);
    world->checked_count += next;
    samples_free(&found);
}

static void damage_newest_checkpoint(struct rig *rig)
{
    const struct sim_name *newest = NULL;
    for (size_t i = 0; i < sim_names_count(&rig->disk.names); i++) {
        const struct sim_name *name = sim_names_at(&rig->disk.names, i);
        if (strstr(name->path, "meta/0") && (!newest || strcmp(name->path, newest->path) > 0))
            newest = name;
    }
    if (newest)
        newest->file->bytes.data[0] = newest->file->durable.data[0] = 0;
}

static void crash_and_recover(struct world *world)
{
    struct rig *rig = &world->rig;
    rig->disk.steps_left = (int64_t)roll(world, 120);
    for (int i = 0; i < STEPS_PER_CRASH && !store_failure(rig->store); i++)
        take_step(world);
    log_position committed = store_committed(rig->store);
    (roll(world, 4) == 0 ? rig_kill : rig_cut_power)(rig);

    while (roll(world, 2) == 0) {
        rig->disk.steps_left = (int64_t)roll(world, 25);
        rig_try_open(rig);
        (roll(world, 4) == 0 ? rig_kill : rig_cut_power)(rig);
    }
    if (roll(world, 4) == 0)
        damage_newest_checkpoint(rig);
    if (!rig_try_open(rig))
        fail_msg("seed %" PRIu64 ": %s", world->first_seed, rig->error.message);
    for (size_t i = 0; i < OWNERS; i++)
        check_lane(world, i, committed);
}

TEST(what_was_committed_survives_whole_and_in_order)
{
    uint64_t checked_count = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct world world = {.first_seed = seed, .seed = seed};
        rig_init(&world.rig, seed, SEGMENT_BYTES);
        rig_open(&world.rig);
        for (size_t i = 0; i < OWNERS; i++)
            world.owners[i] = sample_define(world.rig.store);
        rig_run(&world.rig);
        for (int i = 0; i < CRASHES_PER_SEED; i++)
            crash_and_recover(&world);

        checked_count += world.checked_count;
        for (size_t i = 0; i < OWNERS; i++)
            models_free(&world.lanes[i]);
        rig_free(&world.rig);
    }
    assert_true(checked_count > (uint64_t)SEEDS * CRASHES_PER_SEED);
}

TEST(a_group_is_there_whole_or_not_at_all)
{
    bool outcomes[2] = {false, false};
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct rig rig;
        rig_init(&rig, seed, SEGMENT_BYTES);
        rig_open(&rig);
        store_group_begin(rig.store, 0);
        for (uint64_t serial = 1; serial <= 40; serial++)
            sample_append(rig.store, sample_define(rig.store), serial, 3000);
        store_group_end(rig.store);
        rig.disk.steps_left = (int64_t)(seed % 3);
        rig_run(&rig);
        rig_cut_power(&rig);
        rig_open(&rig);

        struct stored_definitions definitions = {0};
        store_list_definitions(rig.store, &definitions);
        size_t count = stored_definitions_count(&definitions);
        assert_true(count == 0 || count == 40);
        outcomes[count > 0] = true;
        stored_definitions_free(&definitions);
        rig_free(&rig);
    }
    assert_true(outcomes[0] && outcomes[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_was_committed_survives_whole_and_in_order),
        cmocka_unit_test(a_group_is_there_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
