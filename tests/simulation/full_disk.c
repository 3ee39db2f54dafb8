#include "full_disk.h"

#include <inttypes.h>

#include "audit.h"
#include "chance.h"
#include "failure.h"
#include "requests.h"
#include "ruled.h"
#include "store/format.h"
#include "topology.h"

enum {
    /* What the broker needs, beside what it holds when the filler comes. */
    SEGMENTS_LEFT_MIN = 3,
    FILLING_BODY_BYTES = 12 * KIB,
    PATIENCE_MS = 30000,
};

static void leave_free(struct world *world, uint64_t free_bytes)
{
    struct sim_disk *disk = &world->machine.disk;
    disk->outside_bytes = disk->capacity_bytes - disk->used_bytes - free_bytes;
    trace(world, "the filler leaves %" PRIu64 " bytes", free_bytes);
}

void filler_arrive(struct world *world)
{
    leave_free(world, one_in(3) ? 0 : roll(3 * world->machine.options.segment_size_bytes));
}

void filler_leave(struct world *world)
{
    world->machine.disk.outside_bytes = 0;
}

static bool is_answered(const struct actor *actor)
{
    return actor->pending == CHANGE_NONE && actor->awaited_receipts == 0;
}

static bool await_receipts(struct world *world, const struct actor *actor, uint64_t patience_ms)
{
    uint64_t limit_ms = world->machine.clock.now_ms + patience_ms;
    world_settle(world, ALL_THREADS);
    while (!is_answered(actor) && world->machine.clock.now_ms < limit_ms)
        world_wait(world, 1);
    const struct error *failure = store_failure(world->machine.store);
    require(!failure, "a full disk ends the broker: %s", failure->message);
    if (!is_answered(actor))
        world_trace_files(world);
    return is_answered(actor);
}

static bool publish(struct world *world, size_t body_size, uint64_t patience_ms)
{
    struct actor *actor = &world->actors[0];
    if (!world->model.current[SLOT_PLAIN])
        topology_declare(world, SLOT_PLAIN);
    actor_make_ready(world, actor);
    struct request request = request_begin(world, actor, false, true);
    request_publish(
        &request,
        &(struct publish){.target = SLOT_PLAIN, .body_size = body_size, .is_persistent = true});
    request_end(&request);
    return await_receipts(world, actor, patience_ms);
}

static void drain(struct world *world, enum slot slot)
{
    struct actor *actor = &world->actors[1];
    const struct copies *copies = &world->model.current[slot]->copies;
    require(actor_make_ready(world, actor), "a consumer is paused on a full disk");
    request_subscribe(world, actor, slot, 0);
    world_settle(world, ALL_THREADS);
    if (slot == SLOT_RULED)
        ruled_make_all_due(world);
    uint64_t receipt_odds = PICK(1, 4, 100);
    for (size_t i = 0; i < copies_count(copies); i++) {
        struct copy *copy = copies_at(copies, i);
        require(copy->is_held, "%s doesn't deliver on a full disk", slot_name(slot));
        struct request request = request_begin(world, actor, false, one_in(receipt_odds));
        request_acknowledge(&request, slot, copy);
        request_end(&request);
        require(await_receipts(world, actor, PATIENCE_MS), "an ACK gets no receipt on a full disk");
    }
}

static void restart(struct world *world)
{
    world_crash(world, !one_in(4));
    struct error error;
    require(world_start(world, &error), "no start on a full disk: %s", error.message);
    audit_run(world);
}

void full_disk_drill(struct world *world)
{
    uint64_t segment_bytes = world->machine.options.segment_size_bytes;
    /* Time to set aside whatever it gave up to an earlier filler. */
    filler_leave(world);
    world_wait(world, 2000);
    leave_free(world, SEGMENTS_LEFT_MIN * segment_bytes + roll(segment_bytes));
    while (publish(world, roll(FILLING_BODY_BYTES), 2000))
        continue;
    for (uint64_t left = 1 + roll(3); left > 0; left--)
        restart(world);

    for (enum slot slot = 0; slot < SLOT_STREAM; slot++)
        if (world->model.current[slot])
            drain(world, slot);
    if (world->model.current[SLOT_STREAM])
        topology_delete(world, SLOT_STREAM);
    /* Each takes two blocks, so they are more than could fit into what was left of a segment. */
    for (uint64_t left = segment_bytes / (2 * BLOCK_BYTES); left > 0; left--)
        require(publish(world, BLOCK_BYTES, PATIENCE_MS),
                "publishers stay blocked after the queues are drained");
    filler_leave(world);
    world_count(world, EVENT_FULL_DISK_DRAINED);
}
