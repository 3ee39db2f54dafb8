#include "broker/dead_letters.h"

#include "broker/clearance.h"
#include "message/table.h"

enum {
    LETTERS_PER_TURN = 1024
};

static void on_room(struct waiter *waiter)
{
    queue_schedule(CONTAINER_OF(waiter, struct dead_letters, room)->queue);
}

struct dead_letters *dead_letters_new(struct queue *queue)
{
    struct field exchange;
    struct field key;
    if (!table_find(queue->arguments, SLICE("x-dead-letter-exchange"), &exchange))
        return NULL;
    struct dead_letters *dead = memory_alloc(sizeof *dead);
    *dead = (struct dead_letters){.queue = queue, .exchange = exchange.bytes};
    dead->has_routing_key = table_find(queue->arguments, SLICE("x-dead-letter-routing-key"), &key);
    if (dead->has_routing_key)
        dead->routing_key = key.bytes;
    backlog_init(&dead->rejected, queue);
    waiter_init(&dead->room, on_room);
    return dead;
}

void dead_letters_free(struct dead_letters *dead)
{
    backlog_for_each(lane, &dead->rejected)
        lane_free(lane);
    entry_drop_message(&dead->entry, &dead->queue->broker->budget);
    message_unref(dead->letter);
    waiter_cancel(&dead->room);
    free(dead);
}

struct message *dead_letter_new(const struct queue *queue, const struct message *message,
                                enum death_reason reason, bool with_body)
{
    const struct dead_letters *dead = queue->dead_letters;
    if (!dead)
        return NULL;
    const struct broker *broker = queue->broker;
    struct buffer properties = {0};
    deaths_put_properties(
        &properties, message,
        &(struct death){queue->name, reason, broker->clock->wall_ms, broker->x_death_max_entries});
    struct slice body = with_body ? message_body(message) : SLICE("");
    struct message *letter = memory_check(message_new(
        dead->exchange, dead->has_routing_key ? dead->routing_key : message_routing_key(message),
        buffer_slice(&properties), body.size));
    slice_copy(message_body_space(letter), body);
    letter->persistent = message->persistent;
    letter->has_died = true;
    buffer_free(&properties);
    return letter;
}

struct destinations *dead_letter_route(const struct queue *queue, const struct message *letter)
{
    struct destinations *queues = publish_route(queue->vhost, letter);
    for (size_t left = destinations_count(queues); left > 0; left--) {
        struct destination *each = destinations_pop_first(queues);
        if (!deaths_would_cycle(letter, queue_of(each)->name))
            destinations_push(queues, each);
    }
    return queues;
}

/* No alarm holds it up, since it takes no more room than it leaves. */
static bool send_letter(struct dead_letters *dead)
{
    struct broker *broker = dead->queue->broker;
    const struct destinations *queues = dead_letter_route(dead->queue, dead->letter);
    struct demand demand = {0};
    demand_add_routed(&demand, broker, queues, dead->letter, true);
    if (demand.needs_disk &&
        (demand.lacks_staged_body || !store_has_room(broker->store, demand.log_bytes))) {
        waiter_join(&dead->room, &broker->flow.waiters);
        return false;
    }
    struct publication publication = {0};
    store_group_begin(broker->store, demand.log_bytes);
    queue_settle(dead->lane, &dead->entry, dead->letter->body_size);
    publish_to(broker, queues, dead->letter, &publication);
    if (publication.position > 0)
        store_commit_all(broker->store);
    store_group_end(broker->store);
    message_unref(dead->letter);
    dead->letter = NULL;
    if (publication.waiters == &broker->relief_waiters)
        waiter_join(&dead->room, publication.waiters);
    return !waiter_is_waiting(&dead->room);
}

static bool prepare_letter(struct dead_letters *dead)
{
    if (backlog_next(&dead->rejected, &dead->lane) != TAKE_DONE)
        return false;
    dead->entry = lane_pop(dead->lane);
    dead->letter = dead_letter_new(dead->queue, dead->entry.message, DEATH_REJECTED, true);
    return true;
}

void dead_letters_run(struct dead_letters *dead)
{
    if (waiter_is_waiting(&dead->room))
        return;
    for (size_t left = LETTERS_PER_TURN; left > 0; left--)
        if ((!dead->letter && !prepare_letter(dead)) || !send_letter(dead))
            return;
    queue_schedule(dead->queue);
}

void dead_letters_add(struct dead_letters *dead, const struct lane *lane, struct entry entry,
                      size_t body_size)
{
    struct lane *waiting = &dead->rejected.lanes[lane->kind];
    waiting->stored = lane->stored;
    lane_put(waiting, entry, body_size);
    dead_letters_run(dead);
}
