#include "broker/move.h"

enum {
    GROWTH_BYTES = 1024 /* of a message that is dead-lettered, and for what is logged with it */
};

static bool has_room(struct broker *broker, const struct lane *from)
{
    const struct message *message = lane_peek(from)->message;
    bool stays_in_memory = from->kind == LANE_KIND_VOLATILE && broker->flow.disk_reason &&
                           broker->budget.held_bytes < BUDGET_LIMIT_BYTES;
    return stays_in_memory ||
           store_has_room_for_move(broker->store, store_size_bound(message, 1) + GROWTH_BYTES);
}

struct lane *move_next(struct rules *rules, struct backlog *from)
{
    struct broker *broker = rules->queue->broker;
    struct lane *lane;
    if (!from || waiter_is_waiting(&rules->room) || backlog_next(from, &lane) != TAKE_DONE)
        return NULL;
    if (store_is_congested(broker->store))
        waiter_join(&rules->room, &broker->relief_waiters);
    else if (!has_room(broker, lane))
        waiter_join(&rules->room, &broker->flow.waiters);
    return waiter_is_waiting(&rules->room) ? NULL : lane;
}

struct message *move_own_first(const struct lane *from)
{
    struct message *message = lane_peek(from)->message;
    if (message->references == 1)
        return message_ref(message);
    struct message *copy = message_with_properties(message, message_properties(message));
    copy->arrival_ms = message->arrival_ms;
    copy->due_ms = message->due_ms;
    copy->return_count = message->return_count;
    return copy;
}

/* After a crash, the store says that anything may have been delivered. */
static bool may_have_moved_before(const struct lane *from, uint64_t due_ms, uint64_t number)
{
    return from->kind == LANE_KIND_DURABLE && due_ms <= from->queue->broker->started_ms &&
           number < store_lane_contents(from->stored).delivered_below;
}

/* To `queues`, or if that is NULL, to `queue`. */
static void move(struct lane *from, struct entry entry, struct queue *queue,
                 const struct destinations *queues, struct intake intake)
{
    struct store *store = queue->broker->store;
    struct message *message = intake.message;
    uint64_t due_ms = MAX(intake.was_due_ms, entry.message ? entry.message->due_ms : 0);
    struct publication publication = {0};
    intake.publication = &publication;
    intake.is_moved = true;
    intake.is_return = queues == NULL;
    intake.may_be_repeat = may_have_moved_before(from, due_ms, entry.number);
    if (entry.is_stored)
        store_lend_body(store, message, from->stored, entry.number);

    bool is_durable = from->kind == LANE_KIND_DURABLE;
    if (is_durable)
        store_group_begin(store,
                          store_size_bound(message, queues ? destinations_count(queues) : 1));
    if (queues)
        publish_to(queue->broker, queues, &intake);
    else
        publish_to_one(queue, &intake);
    queue_settle(from, &entry, message->body_size);
    if (is_durable && publication.position > 0)
        store_commit_all(store);
    if (is_durable)
        store_group_end(store);
    message_unref(message);
}

void move_finish(struct lane *from, const struct destinations *queues, struct intake intake)
{
    move(from, lane_pop(from), from->queue, queues, intake);
}

struct list *move_find_wait(struct broker *broker, size_t size_bound)
{
    if (store_is_congested(broker->store))
        return &broker->relief_waiters;
    return store_has_room_for_move(broker->store, size_bound) ? NULL : &broker->flow.waiters;
}

void move_from_within(struct lane *holder, uint64_t number, struct queue *to,
                      struct message *message)
{
    struct queue *queue = holder->queue;
    struct entry entry = lane_withdraw(holder, number, message->body_size);
    if (queue->rules)
        queue->rules->are_heads_known = false;
    queue_schedule(queue);
    move(backlog_lane_like(&queue->backlog, holder), entry, to, NULL,
         (struct intake){.message = message});
}
