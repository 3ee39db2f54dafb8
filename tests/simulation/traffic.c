#include "traffic.h"

#include <inttypes.h>

#include "chance.h"
#include "failure.h"
#include "requests.h"
#include "ruled.h"
#include "topology.h"

enum {
    /* Every recovery reads all that is queued, so this sets the pace of the simulation. */
    BACKLOG_MAX = 14,
    LARGE_BODY_BYTES = 256 * KIB,
};

/* NULL if the one that was drawn is paused. */
static struct actor *draw_user(struct world *world)
{
    struct actor *actor = &world->actors[roll(ACTOR_COUNT)];
    return actor_make_ready(world, actor) ? actor : NULL;
}

static bool has_ready_subscriber(struct world *world, enum slot slot)
{
    return world->subscribers[slot] && actor_make_ready(world, world->subscribers[slot]);
}

static bool can_publish(const struct world *world, const struct actor *actor, unsigned target)
{
    unsigned slots = target_slots(world, target);
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++) {
        const struct model_queue *queue = world->model.current[slot];
        if ((slots & (1U << slot)) && (!queue || model_live_count(queue) >= BACKLOG_MAX))
            return false;
    }
    return !(world_pending_slots(world, actor) & slots);
}

static size_t draw_body_size(struct world *world)
{
    if (!one_in(world->large_body_odds))
        return roll(PICK(16, 500, 2000, 9000));
    bool is_sliced = one_in(4);
    world_count(world, is_sliced ? EVENT_SLICED_BODY : EVENT_CHUNKED_BODY);
    return (is_sliced ? MIB : LARGE_BODY_BYTES) + 1 + roll(LARGE_BODY_BYTES);
}

static unsigned draw_target(void)
{
    return PICK(SLOT_KEEPER, SLOT_KEEPER, SLOT_PLAIN, SLOT_PLAIN, SLOT_REJECTING, SLOT_REJECTING,
                SLOT_RULED, SLOT_RULED, SLOT_RULED, SLOT_STREAM, TARGET_FANOUT, TARGET_FANOUT);
}

static void add_publish(const struct request *request, unsigned target)
{
    struct world *world = request->world;
    struct publish publish = {.target = target, .body_size = draw_body_size(world)};
    publish.is_persistent = !one_in(4);
    publish.priority = roll(RULED_PRIORITY_MAX + 1);
    if (target == SLOT_RULED && !one_in(4))
        publish.delay_ms = 1 + roll(PICK(30, 1000, 1000, 10000, RULED_DELAY_MAX_MS));
    if (publish.body_size < LARGE_BODY_BYTES && one_in(target == SLOT_KEEPER ? 6 : 60))
        publish.stuck_until = world->model.recovery_count + 1 + roll(12);
    if (!publish.is_persistent && world->machine.pretended_bytes >= BUDGET_LIMIT_BYTES)
        world_count(world, EVENT_TRANSIENT_UNDER_PRESSURE);
    request_publish(request, &publish);
}

/* One that the subscriber may answer, mostly the oldest. NULL if there is none. */
static struct copy *draw_held(const struct world *world, enum slot slot)
{
    const struct copies *copies = &world->model.current[slot]->copies;
    for (size_t i = 0; slot != SLOT_STREAM && i < copies_count(copies); i++) {
        struct copy *copy = copies_at(copies, i);
        if (copy->is_held && copy->stuck_until <= world->model.recovery_count && !one_in(4))
            return copy;
    }
    return NULL;
}

static void add_answer(const struct request *request, enum slot slot, struct copy *copy)
{
    bool may_send_letter = !world_is_slot_pending(request->world, SLOT_DEAD_LETTERS);
    if (slot == SLOT_REJECTING ? may_send_letter && one_in(2) : one_in(10))
        request_reject(request, slot, copy);
    else if (slot == SLOT_RULED && !request->is_transaction && one_in(2))
        request_requeue(request, slot, copy);
    else
        request_acknowledge(request, slot, copy);
}

static void publish(struct world *world)
{
    struct actor *actor = draw_user(world);
    unsigned target = draw_target();
    if (!actor || !can_publish(world, actor, target))
        return;
    struct request request = request_begin(world, actor, false, !one_in(10));
    add_publish(&request, target);
    request_end(&request);
}

static void duplicate(struct world *world)
{
    const struct model_queue *queue = world->model.current[SLOT_RULED];
    size_t count = queue ? copies_count(&queue->copies) : 0;
    struct actor *actor = count > 0 ? draw_user(world) : NULL;
    if (!actor || world_is_slot_pending(world, SLOT_RULED))
        return;
    const struct copy *original = copies_at(&queue->copies, one_in(2) ? count - 1 : roll(count));
    if (!original->is_durable)
        return;
    struct request request = request_begin(world, actor, false, true);
    request_duplicate(&request, original);
    request_end(&request);
}

static void answer(struct world *world)
{
    enum slot slot = roll(SLOT_STREAM);
    for (uint64_t left = 1 + roll(4); left > 0 && has_ready_subscriber(world, slot); left--) {
        struct copy *copy = draw_held(world, slot);
        if (!copy)
            return;
        struct request request = request_begin(world, world->subscribers[slot], false, one_in(3));
        add_answer(&request, slot, copy);
        request_end(&request);
    }
}

static void transact(struct world *world)
{
    struct actor *actor = draw_user(world);
    if (!actor)
        return;
    struct request request = request_begin(world, actor, true, !one_in(10));
    for (uint64_t left = 2 + roll(6); left > 0; left--) {
        enum slot slot = roll(SLOT_STREAM);
        unsigned target = draw_target();
        struct copy *copy = world->subscribers[slot] == actor ? draw_held(world, slot) : NULL;
        if (copy)
            add_answer(&request, slot, copy);
        else if (one_in(2) && can_publish(world, actor, target))
            add_publish(&request, target);
    }
    request_end(&request);
}

static void requeue(struct world *world)
{
    enum slot slot = roll(SLOT_STREAM);
    struct copy *copy = has_ready_subscriber(world, slot) ? draw_held(world, slot) : NULL;
    if (!copy)
        return;
    struct request request = request_begin(world, world->subscribers[slot], false, one_in(2));
    request_requeue(&request, slot, copy);
    request_end(&request);
}

static void subscribe(struct world *world)
{
    enum slot slot = roll(SLOT_COUNT);
    if (!world->model.current[slot] || world->subscribers[slot])
        return;
    struct actor *actor = draw_user(world);
    if (actor)
        request_subscribe(world, actor, slot, PICK(0, 0, 3, 8));
}

static void leave(struct world *world)
{
    enum slot slot = roll(SLOT_COUNT);
    if (!has_ready_subscriber(world, slot))
        return;
    if (one_in(2)) {
        request_unsubscribe(world, slot);
    } else {
        trace(world, "the subscriber of %s disconnects", slot_name(slot));
        world_disconnect(world, world->subscribers[slot]);
    }
}

static void delete_queue(struct world *world, enum slot slot)
{
    if (has_ready_subscriber(world, slot))
        request_unsubscribe(world, slot);
    if (!world->subscribers[slot])
        topology_delete(world, slot);
}

static void change_topology(struct world *world)
{
    enum slot slot = roll(SLOT_COUNT);
    const struct model_queue *queue = world->model.current[slot];
    /* A binding would change where a paused session's message goes. */
    bool may_bind = world_pending_slots(world, NULL) == 0;
    if (world_is_slot_pending(world, slot))
        return;
    if (!queue) {
        topology_declare(world, slot);
        if (may_bind && one_in(2))
            topology_bind(world, slot);
    } else if (queue->bound_by == CHANGE_NONE && may_bind && one_in(3)) {
        topology_bind(world, slot);
    } else if (slot == SLOT_STREAM) {
        if (one_in(model_live_count(queue) >= BACKLOG_MAX ? 1 : 8))
            delete_queue(world, slot);
    } else if (one_in(slot == SLOT_KEEPER ? 40 : 4)) {
        (one_in(3) ? delete_queue : topology_purge)(world, slot);
    }
}

static void change_policy(struct world *world)
{
    if (one_in(3) && !world_is_slot_pending(world, SLOT_RULED))
        topology_toggle_policy(world);
}

static void take_turn(struct world *world)
{
    world_turn(world);
}

static void run_job(struct world *world)
{
    thread_run(&world->machine.threads[roll(THREAD_COUNT)]);
}

static void finish_job(struct world *world)
{
    if (machine_finish_job(&world->machine, roll(THREAD_COUNT)) && !one_in(4))
        world_turn(world);
}

static void let_threads_catch_up(struct world *world)
{
    world_settle(world, 1 + roll(ALL_THREADS));
}

static void pass_time(struct world *world)
{
    machine_pass_time(&world->machine, 1 + roll(PICK(5, 100, 600, 3000)));
    trace(world, "the time is %" PRIu64 " ms", world->machine.clock.now_ms);
    world_turn(world);
}

static void change_memory_pressure(struct world *world)
{
    machine_pretend_held(&world->machine,
                         PICK(0, 0, BUDGET_IDLE_BYTES, BUDGET_ACTIVE_BYTES, BUDGET_LIMIT_BYTES));
    trace(world, "others hold %zu bytes of memory", world->machine.pretended_bytes);
}

static void begin_or_end_backup(struct world *world)
{
    world->machine.disk.locked_path = one_in(6) ? "data/wal/backup.lock" : NULL;
}

static const struct action {
    void (*take)(struct world *world);
    uint64_t weight;
} actions[] = {
    {publish, 16},
    {answer, 16},
    {transact, 4},
    {requeue, 1},
    {duplicate, 2},
    {change_policy, 1},
    {subscribe, 10},
    {leave, 1},
    {take_turn, 8},
    {change_topology, 4},
    {let_threads_catch_up, 3},
    {run_job, 16},
    {finish_job, 16},
    {change_memory_pressure, 1},
    {pass_time, 6},
    {begin_or_end_backup, 1},
};

static const struct action *draw_action(void)
{
    uint64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        total += actions[i].weight;
    const struct action *action = actions;
    for (uint64_t rest = roll(total); rest >= action->weight; action++)
        rest -= action->weight;
    return action;
}

static void check_counts(const struct world *world)
{
    for (enum slot slot = 0; slot < SLOT_STREAM; slot++) {
        const struct model_queue *queue = world->model.current[slot];
        if (!queue || world_is_slot_pending(world, slot))
            continue;
        uint64_t count = queue_waiting_count(topology_find(world, slot));
        require(count == model_ready_count(queue), "%s has %" PRIu64 " ready messages, not %zu",
                slot_name(slot), count, model_ready_count(queue));
    }
}

void traffic_run(struct world *world, size_t step_count)
{
    for (size_t i = 0; i < step_count && !machine_is_down(&world->machine); i++) {
        draw_action()->take(world);
        world_exchange(world);
    }
    check_counts(world);
}
