#include "broker/broker.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "broker/cursor.h"
#include "broker/definitions.h"
#include "broker/queue.h"
#include "broker/vhost.h"

static void on_saving_due(struct timer *timer)
{
    cursors_save(CONTAINER_OF(timer, struct broker, saving_timer));
}

static void name_node(struct broker *broker)
{
    struct utsname system = {0};
    uname(&system);
    snprintf(broker->node_name, sizeof broker->node_name, "stoatmq@%.*s",
             (int)strcspn(system.nodename, "."), system.nodename);
}

struct broker *broker_new(struct store *store, const struct logger *logger,
                          const struct clock *clock, struct error *error)
{
    struct broker *broker = memory_alloc(sizeof *broker);
    *broker = (struct broker){
        .store = store,
        .logger = logger,
        .clock = clock,
        .started_ms = clock->wall_ms,
        .last_serial = store_last_serial(store),
        .x_death_max_entries = UINT64_MAX,
    };
    name_node(broker);
    dater_init(&broker->dater);
    flow_init(&broker->flow);
    list_init(&broker->commit_waiters);
    list_init(&broker->relief_waiters);
    list_init(&broker->budget.turn_waiters);
    broker->budget.spares.limit_bytes = SPARES_LIMIT_BYTES;
    list_init(&broker->scheduled_queues);
    list_init(&broker->unsaved_cursors);
    broker->saving_timer.fire = on_saving_due;
    if (definitions_load(broker, error))
        return broker;
    broker_free(broker);
    return NULL;
}

void broker_begin_stop(struct broker *broker)
{
    broker->is_stopping = true;
}

void broker_free(struct broker *broker)
{
    registry_free(broker);
    map_for_each(struct vhost, vhost, &broker->vhosts)
        vhost_free(vhost);
    assert(broker->budget.held_bytes == 0);
    spares_free(&broker->budget.spares);
    map_free(&broker->vhosts);
    timers_free(&broker->timers);
    routing_free(&broker->routing);
    free(broker);
}

static bool is_commit_due(const struct broker *broker)
{
    return !list_is_empty(&broker->commit_waiters) &&
           broker_has_committed(broker,
                                LIST_FIRST(&broker->commit_waiters, struct waiter, link)->position);
}

static bool is_relief_due(const struct broker *broker)
{
    return !list_is_empty(&broker->relief_waiters) && !store_is_congested(broker->store);
}

void broker_run(struct broker *broker)
{
    flow_run(broker);
    while (is_commit_due(broker)) {
        struct waiter *waiter = LIST_POP(&broker->commit_waiters, struct waiter, link);
        waiter->wake(waiter);
    }
    if (is_relief_due(broker))
        waiters_wake(&broker->relief_waiters);
    timers_run(&broker->timers, broker->clock->now_ms);

    struct list due;
    list_move_all(&due, &broker->scheduled_queues);
    while (!list_is_empty(&due))
        queue_dispatch(LIST_POP(&due, struct queue, schedule_link));
}

uint64_t broker_deadline_ms(const struct broker *broker)
{
    if (!list_is_empty(&broker->scheduled_queues) || is_commit_due(broker) ||
        is_relief_due(broker) || flow_is_due(broker))
        return 0;
    return timers_deadline_ms(&broker->timers);
}

void broker_await_commit(struct broker *broker, struct waiter *waiter, log_position position)
{
    assert(!waiter_is_waiting(waiter));
    waiter->position = position;
    struct list *place = broker->commit_waiters.previous;
    while (place != &broker->commit_waiters &&
           CONTAINER_OF(place, struct waiter, link)->position > position)
        place = place->previous;
    list_insert_after(place, &waiter->link);
}

log_position broker_commit_all(struct broker *broker)
{
    cursors_save(broker);
    return store_commit_all(broker->store);
}
