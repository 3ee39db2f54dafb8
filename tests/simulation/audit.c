#include "audit.h"

#include <inttypes.h>

#include "chance.h"
#include "failure.h"
#include "full_disk.h"
#include "requests.h"
#include "ruled.h"
#include "topology.h"

static struct model_queue *identify(const struct model *model, enum slot slot, uint64_t id)
{
    for (size_t i = 0; i < model_queues_count(&model->queues); i++) {
        struct model_queue *queue = *model_queues_at(&model->queues, i);
        if (queue->slot == slot && queue->id == id)
            return queue;
    }
    fail_run("%s is back from before the last recovery", slot_name(slot));
}

static uint64_t count_messages(const struct world *world, const struct queue *queue)
{
    if (!queue->stream)
        return queue_ready_count(queue);
    const struct store_lane *lane =
        store_find_lane(world->machine.store, queue->destination.id, LANE_KIND_STREAM);
    return lane ? range_set_size(store_lane_contents(lane).numbers) : 0;
}

/* A rejection that was logged stands for the whole move, so the audit waits for the rest. */
static void let_letter_move(struct audit *audit)
{
    struct world *world = audit->world;
    if (!world_has_dying_letter(world))
        return;
    world_count(world, EVENT_LATE_LETTER);
    world_settle(world, ALL_THREADS);
    if (world_has_dying_letter(world)) {
        filler_leave(world);
        world_wait(world, 2000);
    }
    audit->unread_count += world_has_dying_letter(world);
}

static void find(struct audit *audit, enum slot slot, uint64_t id)
{
    audit->queues[slot] = identify(&audit->world->model, slot, id);
    audit->queues[slot]->is_found = true;
}

void audit_begin(struct audit *audit, struct world *world)
{
    struct machine *machine = &world->machine;
    *audit = (struct audit){.world = world};
    /* Short of memory, the queues forget what the audit has read, and start out cold. */
    machine_pretend_held(machine, PICK(0, BUDGET_ACTIVE_BYTES, BUDGET_LIMIT_BYTES));
    let_letter_move(audit);
    if (topology_find_policy(world))
        find(audit, SLOT_POLICY, topology_find_policy(world)->id);
    stomp_client_connect(&audit->client, &machine->service.protocol, &machine->touched);
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++) {
        const struct queue *queue = topology_find(world, slot);
        if (!queue)
            continue;
        find(audit, slot, queue->destination.id);
        audit->queues[slot]->is_found_bound = !list_is_empty(&queue->destination.bindings);
        if (slot == SLOT_RULED) {
            audit->unread_count += ruled_audit(world, audit->queues[slot]);
            continue;
        }
        audit->unread_count += count_messages(world, queue);
        put_subscribe_frame(&audit->client.unsent, slot, 0);
    }
}

static void take_message(struct audit *audit, const struct received_frame *frame)
{
    enum slot slot = received_number(frame, "\nsubscription:");
    uint64_t number = received_number(frame, "\nnumber:");
    trace(audit->world, "found %" PRIu64 " in %s", number, slot_name(slot));
    const struct copies *copies = &audit->queues[slot]->copies;
    size_t index = 0;
    while (index < copies_count(copies) && copies_at(copies, index)->number != number)
        index++;
    require(index < copies_count(copies),
            "message %" PRIu64 " in %s was gone at the last recovery, or never there", number,
            slot_name(slot));
    struct copy *copy = copies_at(copies, index);
    require(index >= audit->next_index[slot], "message %" PRIu64 " in %s is out of order", number,
            slot_name(slot));
    require(copy->is_durable, "transient message %" PRIu64 " in %s has survived", number,
            slot_name(slot));
    require(audit->unread_count > 0, "the queues have more messages than they count");
    world_check_message(copy, slot, frame);
    copy->is_found = true;
    audit->next_index[slot] = index + 1;
    audit->unread_count--;
    world_count(audit->world, EVENT_SURVIVOR);
}

static void read_with(struct audit *audit, unsigned threads)
{
    struct world *world = audit->world;
    while (stomp_client_exchange(&audit->client, world->machine.clock.now_ms)) {
        for (struct received_frame frame; stomp_client_next_frame(&audit->client, &frame);) {
            if (slice_equals(frame.command, SLICE("MESSAGE")))
                take_message(audit, &frame);
            else
                require(slice_equals(frame.command, SLICE("CONNECTED")), "the audit gets %.*s%.*s",
                        SLICE_ARGS(frame.command), SLICE_ARGS(frame.headers));
        }
        world_settle(world, threads);
    }
}

/* If it can, only the reading thread moves, which leaves the work that follows a start to be
 * interrupted. But a delayed message that has just moved is read only once it is written, and when
 * memory is short, other queues wait for that read. */
bool audit_read(struct audit *audit)
{
    read_with(audit, 1U << THREAD_READING);
    if (audit->unread_count > 0) {
        world_settle(audit->world, ALL_THREADS);
        read_with(audit, ALL_THREADS);
    }
    return audit->unread_count == 0;
}

void audit_end(struct audit *audit)
{
    struct world *world = audit->world;
    require(audit->unread_count == 0, "%" PRIu64 " messages are counted but not delivered",
            audit->unread_count);
    stomp_client_drop(&audit->client);
    verdict_reach(&world->model, &world->machine.options.flush, &world->outage, world->tally);
    model_rebase(&world->model);
    world->outage = (struct outage){0};
    world->first_uncommitted = 0;
    world_count(world, EVENT_AUDIT);
}

void audit_abandon(struct audit *audit)
{
    stomp_client_drop(&audit->client);
    for (enum slot slot = 0; slot < SLOT_END; slot++) {
        struct model_queue *queue = audit->queues[slot];
        if (!queue)
            continue;
        queue->is_found = queue->is_found_bound = false;
        for (size_t i = 0; i < copies_count(&queue->copies); i++)
            copies_at(&queue->copies, i)->is_found = false;
    }
}

void audit_run(struct world *world)
{
    struct audit audit;
    audit_begin(&audit, world);
    audit_read(&audit);
    audit_end(&audit);
}
