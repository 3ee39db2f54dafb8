#include "world.h"

#include <inttypes.h>

#include "bodies.h"
#include "broker/dead_letters.h"
#include "chance.h"
#include "failure.h"
#include "ruled.h"
#include "topology.h"

enum {
    WAIT_STEP_MS = 500,
    STOP_LIMIT_MS = 60000,
    SETTLE_ROUNDS_MAX = 100000,
};

unsigned world_pending_slots(const struct world *world, const struct actor *own)
{
    unsigned slots = 0;
    if (world->is_letter_pending)
        slots = 1U << SLOT_REJECTING | 1U << SLOT_DEAD_LETTERS;
    for (const struct actor *actor = world->actors; actor < world->actors + ACTOR_COUNT; actor++)
        if (actor != own)
            slots |= actor->pending_slots;
    return slots;
}

void world_check_message(struct copy *copy, enum slot slot, const struct received_frame *frame)
{
    require(slice_equals(frame->body, body_of(copy->number, copy->body_size)),
            "message %" PRIu64 " in %s is delivered with another body", copy->number,
            slot_name(slot));
    bool is_marked = slice_equals(received_header(frame, "\nredelivered:"), SLICE("true"));
    require(is_marked || !copy->was_delivered || slot == SLOT_STREAM,
            "message %" PRIu64 " in %s comes again, and isn't marked as redelivered", copy->number,
            slot_name(slot));
    copy->was_delivered = true;
}

static struct copy *check_ruled(struct world *world, uint64_t number,
                                const struct received_frame *frame)
{
    struct copy *copy = model_find_copy(world->model.current[SLOT_RULED], number);
    require(copy && copy_is_ready(copy), "ruled delivers message %" PRIu64 " once too often",
            number);
    require(world->machine.clock.wall_ms >= MAX(copy->due_ms, copy->retry_ms),
            "ruled delivers message %" PRIu64 " early", number);
    uint64_t count = received_number(frame, "\nx-delivery-count:");
    require(count == copy->return_count,
            "message %" PRIu64 " in ruled has a count of %" PRIu64 ", not %" PRIu32, number, count,
            copy->return_count);
    uint64_t *counts = world->tally->counts;
    counts[EVENT_DELAYED_DELIVERY] += !copy->was_delivered && copy->delay_ms > 0;
    counts[EVENT_CASCADED_DELIVERY] +=
        !copy->was_delivered && copy->delay_ms > RULED_DELAY_MAX_MS * 2 / 3;
    counts[EVENT_RETRIED_DELIVERY] += copy->retry_ms > 0;
    copy->retry_ms = 0;
    return copy;
}

static void take_message(struct world *world, const struct actor *actor,
                         const struct received_frame *frame)
{
    enum slot slot = received_number(frame, "\nsubscription:");
    uint64_t number = received_number(frame, "\nnumber:");
    trace(world, "%s delivers %" PRIu64, slot_name(slot), number);
    require(world->subscribers[slot] == actor, "%s delivers to a subscriber that has left",
            slot_name(slot));
    struct copy *copy = slot == SLOT_RULED ? check_ruled(world, number, frame)
                                           : model_first_ready(world->model.current[slot]);
    require(copy && copy->number == number, "%s delivers message %" PRIu64 " instead of %" PRIu64,
            slot_name(slot), number, copy ? copy->number : 0);
    world_check_message(copy, slot, frame);
    copy->is_held = true;
    struct slice ack_id = received_header(frame, "\nack:");
    assert(ack_id.size < sizeof copy->ack_id);
    memcpy(copy->ack_id, ack_id.data, ack_id.size);
    copy->ack_id[ack_id.size] = '\0';
    /* A stream shows only what is committed. */
    if (slot == SLOT_STREAM)
        model_confirm(&world->model, copy->added_by, world->machine.clock.now_ms);
    world_count(world, EVENT_DELIVERY);
}

static void take_frame(struct world *world, struct actor *actor, const struct received_frame *frame)
{
    if (slice_equals(frame->command, SLICE("MESSAGE"))) {
        take_message(world, actor, frame);
    } else if (slice_equals(frame->command, SLICE("RECEIPT"))) {
        change_id change = (change_id)received_number(frame, "\nreceipt-id:");
        trace(world, "change %" PRIu32 " has its receipt", change);
        model_confirm(&world->model, change, world->machine.clock.now_ms);
        actor->awaited_receipts--;
    } else if (!slice_equals(frame->command, SLICE("CONNECTED"))) {
        fail_run("a client gets %.*s%.*s%.*s", SLICE_ARGS(frame->command),
                 SLICE_ARGS(frame->headers), SLICE_ARGS(frame->body));
    }
}

static void confirm_committed(struct world *world)
{
    for (; world->first_uncommitted < changes_count(&world->model.changes);
         world->first_uncommitted++) {
        log_position position = model_change(&world->model, world->first_uncommitted)->position;
        if (!broker_has_committed(world->machine.broker, position))
            return;
        if (position > 0)
            model_confirm(&world->model, world->first_uncommitted, world->machine.clock.now_ms);
    }
}

bool world_has_dying_letter(const struct world *world)
{
    const struct queue *queue = topology_find(world, SLOT_REJECTING);
    const struct backlog *dying = queue ? queue->rules->dying[DEATH_REJECTED] : NULL;
    return dying && backlog_count(dying) > 0;
}

static bool has_letter_moved(const struct world *world)
{
    for (size_t i = 0; i < ACTOR_COUNT; i++)
        if (world->actors[i].pending_slots & (1U << SLOT_DEAD_LETTERS))
            return false;
    return !world_has_dying_letter(world);
}

static bool exchange_once(struct world *world)
{
    bool has_moved = false;
    for (struct actor *actor = world->actors; actor < world->actors + ACTOR_COUNT; actor++) {
        has_moved |= stomp_client_exchange(&actor->client, world->machine.clock.now_ms);
        for (struct received_frame frame; stomp_client_next_frame(&actor->client, &frame);)
            take_frame(world, actor, &frame);
        if (actor->pending != CHANGE_NONE && stomp_client_is_heard(&actor->client)) {
            model_end_change(&world->model, actor->pending);
            actor->pending = CHANGE_NONE;
            actor->pending_slots = 0;
        }
    }
    return has_moved;
}

bool world_exchange(struct world *world)
{
    bool has_moved = false;
    while (exchange_once(world))
        has_moved = true;
    if (world->is_letter_pending && has_letter_moved(world))
        world->is_letter_pending = false;
    confirm_committed(world);
    return has_moved;
}

bool world_turn(struct world *world)
{
    struct machine *machine = &world->machine;
    if (!machine->broker) {
        machine_flush(machine);
        return false;
    }
    broker_run(machine->broker);
    machine_flush(machine);
    bool has_moved = world_exchange(world);
    if (has_moved)
        machine_flush(machine);
    return has_moved || broker_deadline_ms(machine->broker) == 0;
}

void world_settle(struct world *world, unsigned threads)
{
    struct machine *machine = &world->machine;
    for (size_t round = 0; !machine_is_down(machine); round++) {
        require(round < SETTLE_ROUNDS_MAX, "the broker never comes to rest");
        bool has_moved = world_turn(world);
        for (enum thread_role role = 0; role < THREAD_COUNT; role++) {
            if (threads & (1U << role)) {
                thread_run(&machine->threads[role]);
                has_moved |= machine_finish_job(machine, role);
            }
        }
        if (!has_moved)
            break;
    }
    if (machine->broker)
        world_exchange(world);
}

void world_wait(struct world *world, uint64_t duration_ms)
{
    world_settle(world, ALL_THREADS);
    for (uint64_t waited_ms = 0; waited_ms < duration_ms; waited_ms += WAIT_STEP_MS) {
        machine_pass_time(&world->machine, WAIT_STEP_MS);
        world_settle(world, ALL_THREADS);
    }
}

void world_return(struct world *world, enum slot slot, struct copy *copy, change_id change)
{
    copy->is_held = false;
    if (slot != SLOT_RULED || world->machine.broker->is_stopping)
        return;
    uint32_t index = copy->return_count++ - copy->recovered_return_count;
    if (index < RETURNS_TRACKED)
        copy->returned_by[index] = change;
    if (world->model.current[SLOT_POLICY])
        copy->retry_ms = world->machine.clock.wall_ms + RULED_RETRY_MS;
}

void world_end_subscription(struct world *world, enum slot slot)
{
    const struct copies *copies = &world->model.current[slot]->copies;
    for (size_t i = 0; i < copies_count(copies); i++)
        if (copies_at(copies, i)->is_held)
            world_return(world, slot, copies_at(copies, i), CHANGE_NONE);
    world->subscribers[slot] = NULL;
}

void world_disconnect(struct world *world, struct actor *actor)
{
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        if (world->subscribers[slot] == actor)
            world_end_subscription(world, slot);
    stomp_client_drop(&actor->client);
    *actor = (struct actor){0};
}

static void disconnect_all(struct world *world)
{
    for (size_t i = 0; i < ACTOR_COUNT; i++)
        world_disconnect(world, &world->actors[i]);
    world->is_letter_pending = false;
}

void world_trace_files(struct world *world)
{
    const struct sim_names *names = &world->machine.disk.names;
    for (size_t i = 0; i < sim_names_count(names); i++)
        trace(world, "file %s has %zu bytes", sim_names_at(names, i)->path,
              sim_names_at(names, i)->file->bytes.size);
}

bool world_start(struct world *world, struct error *error)
{
    world->faults_before_start = machine_fault_count(&world->machine);
    /* Until the audit, the model's positions are those of the last process. */
    world->first_uncommitted = (change_id)changes_count(&world->model.changes);
    world_trace_files(world);
    bool has_started = machine_start(&world->machine, error);
    trace(world, "start: %s", has_started ? "done" : error->message);
    return has_started;
}

void world_crash(struct world *world, bool cuts_power)
{
    struct machine *machine = &world->machine;
    trace(world, "%s", cuts_power ? "power cut" : "kill");
    machine->disk.steps_left = 0;
    /* Only the process that gave the confirms counts, not one that died since. */
    if (world->outage.caught_up_ms == 0)
        world->outage.caught_up_ms = machine->caught_up_ms;
    disconnect_all(world);
    machine_kill(machine);
    if (cuts_power)
        sim_disk_reboot(&machine->disk);
    world->outage.has_lost_cache |= cuts_power || (one_in(2) && sim_disk_evict(&machine->disk));
    world_count(world, EVENT_CRASH);
    world_count(world, cuts_power ? EVENT_POWER_CUT : EVENT_KILL);
}

/* A clean stop keeps all that has happened, confirmed or not. */
static void confirm_all(struct world *world)
{
    for (change_id id = CHANGE_RECOVERED; id < changes_count(&world->model.changes); id++) {
        struct change *change = model_change(&world->model, id);
        if (change->ended < UINT64_MAX) {
            model_confirm(&world->model, id, world->machine.clock.now_ms);
            change->is_always_synced = true;
        }
    }
}

bool world_stop(struct world *world)
{
    struct machine *machine = &world->machine;
    trace(world, "stop");
    broker_begin_stop(machine->broker);
    disconnect_all(world);
    machine_end_broker(machine);
    store_stop(machine->store);
    world_settle(world, ALL_THREADS);
    uint64_t limit_ms = machine->clock.now_ms + STOP_LIMIT_MS;
    while (!store_has_stopped(machine->store) && !machine_is_down(machine)) {
        require(machine->clock.now_ms < limit_ms, "the store doesn't stop");
        world_wait(world, 1);
    }
    if (machine_is_down(machine))
        return false;
    confirm_all(world);
    machine_kill(machine);
    world_count(world, EVENT_CLEAN_STOP);
    return true;
}
