#include "run.h"

#include <errno.h>
#include <inttypes.h>

#include "audit.h"
#include "chance.h"
#include "damage.h"
#include "failure.h"
#include "full_disk.h"
#include "ruled.h"
#include "seeded_random.h"
#include "topology.h"
#include "traffic.h"

enum {
    LIVES_PER_SEED = 30
};

/* Which troubles a seed has, each as one in so many lives. Leaving some out lets others go deep. */
struct climate {
    uint64_t fault_odds;
    uint64_t filler_odds;
    uint64_t drill_odds;
    uint64_t flip_odds;
};

static void disarm(struct sim_disk *disk)
{
    disk->steps_left = -1;
    disk->locked_path = NULL;
    memset(disk->fault_odds, 0, sizeof disk->fault_odds);
}

static void arm(struct sim_disk *disk, const struct climate *climate, uint64_t step_count)
{
    disk->steps_left = 1 + (int64_t)roll(step_count);
    disk->cuts_last_write_short = one_in(3);
    if (one_in(climate->fault_odds))
        for (size_t kind = 0; kind < SIM_FAULT_KINDS; kind++)
            disk->fault_odds[kind] = PICK(0, 0, 8, 30);
}

static bool has_had_fault(const struct world *world)
{
    return machine_fault_count(&world->machine) > world->faults_before_start;
}

static bool is_filled(const struct world *world, const struct error *error)
{
    return error->code == ENOSPC && world->machine.disk.outside_bytes > 0;
}

static void crash(struct world *world)
{
    world_crash(world, !one_in(4));
    disarm(&world->machine.disk);
}

static void crash_in_recovery(struct world *world, const struct climate *climate)
{
    struct sim_disk *disk = &world->machine.disk;
    struct error error;
    arm(disk, climate, 14);
    bool has_started = world_start(world, &error);
    require(has_started || disk->steps_left == 0 || has_had_fault(world) ||
                is_filled(world, &error),
            "the store refuses to start: %s", error.message);
    if (!has_started)
        world_count(world, EVENT_CRASH_IN_RECOVERY);
    crash(world);
}

static void recover(struct world *world, const struct climate *climate)
{
    if (one_in(4))
        world->machine.clock.wall_ms += roll(PICK(1000, RULED_DELAY_MAX_MS));
    while (one_in(3))
        crash_in_recovery(world, climate);
    if (one_in(climate->flip_odds))
        damage_newest_checkpoint(world);
    if (one_in(climate->flip_odds))
        damage_index(world);
    bool has_filler = world->machine.disk.outside_bytes > 0;
    if (!has_filler && one_in(climate->flip_odds) && damage_record_and_recover(world))
        return;

    /* This filler also takes what the broker gives up, and no reserve outlasts that. */
    struct error error;
    while (!world_start(world, &error)) {
        require(is_filled(world, &error), "the store refuses to start: %s", error.message);
        filler_leave(world);
    }
    audit_run(world);
}

static void end_life(struct world *world)
{
    struct machine *machine = &world->machine;
    if (!machine_is_down(machine) && one_in(3) && world_stop(world)) {
        disarm(&machine->disk);
        if (one_in(2)) {
            sim_disk_reboot(&machine->disk);
            world->outage.has_lost_cache = true;
        }
        return;
    }
    const struct error *failure = store_failure(machine->store);
    if (failure && machine->disk.steps_left != 0) {
        /* A stop doesn't wait for room to come back. */
        bool has_given_up = !machine->broker && failure->code == ENOSPC;
        require(has_had_fault(world) || has_given_up, "the store fails on a sound disk: %s",
                failure->message);
        world_count(world, EVENT_STORE_FAILURE);
    }
    crash(world);
}

static void live(struct world *world, const struct climate *climate)
{
    if (one_in(climate->drill_odds))
        full_disk_drill(world);
    arm(&world->machine.disk, climate, PICK(20, 100, 200));
    for (uint64_t left = 1 + roll(4); left > 0; left--) {
        if (one_in(climate->filler_odds))
            filler_arrive(world);
        else if (one_in(3))
            filler_leave(world);
        traffic_run(world, roll(120));
    }
    /* Most crashes should come in the middle of some work on the disk. */
    if (!machine_is_down(&world->machine) && one_in(2)) {
        world->machine.disk.steps_left = 1 + (int64_t)roll(6);
        traffic_run(world, 200);
    }
    end_life(world);
}

static void trace_options(struct world *world)
{
    const struct store_options *options = &world->machine.options;
    trace(world,
          "segments of %" PRIu64 " bytes or %" PRIu64 " messages; flush mode %d, every_n %" PRIu64
          ", interval_ms %" PRIu64,
          options->segment_size_bytes, options->segment_max_messages, options->flush.mode,
          options->flush.every_n, options->flush.interval_ms);
}

void run_seed(uint64_t seed, bool traces, struct tally *tally)
{
    seeded_random_reset(seed);
    struct world world = {.tally = tally};
    machine_init(&world.machine, tally, traces);
    model_init(&world.model);
    trace_options(&world);
    struct climate climate;
    climate.fault_odds = PICK(0, 0, 2, 6);
    climate.filler_odds = PICK(0, 0, 0, 5);
    climate.drill_odds = PICK(0, 0, 0, 30);
    climate.flip_odds = PICK(0, 4, 12);
    world.large_body_odds = one_in(12) ? 60 : 0;

    recover(&world, &climate);
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        topology_declare(&world, slot);
    for (size_t i = 0; i < LIVES_PER_SEED; i++) {
        live(&world, &climate);
        recover(&world, &climate);
    }
    filler_leave(&world);
    ruled_check_release(&world);
    machine_kill(&world.machine);
    machine_free(&world.machine);
    model_free(&world.model);
    world_count(&world, EVENT_SEED);
}
