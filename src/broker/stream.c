#include "broker/stream.h"

#include "broker/cursor.h"
#include "broker/policy.h"

enum {
    TRIM_INTERVAL_MS = 100,
    /* The wall clock may be set while the timer runs. */
    TRIM_WAIT_MAX_MS = 3600 * 1000,
};

static struct stream_limits limits_of(const struct stream *stream)
{
    const struct stream_limits *own = &stream->limits;
    const struct stream_limits *defaults = &stream->queue->broker->stream_defaults;
    return (struct stream_limits){
        own->max_age_ms ? own->max_age_ms : defaults->max_age_ms,
        own->max_size_bytes ? own->max_size_bytes : defaults->max_size_bytes,
    };
}

static uint64_t first_of(const struct store_lane *lane)
{
    struct lane_contents contents = store_lane_contents(lane);
    return range_set_is_empty(contents.numbers) ? contents.next_number
                                                : range_set_lowest(contents.numbers);
}

static void await_old_age(struct stream *stream, uint64_t max_age_ms)
{
    struct broker *broker = stream->queue->broker;
    uint64_t oldest_ms = store_lane_oldest_ms(stream->lane);
    if (max_age_ms == 0 || oldest_ms == UINT64_MAX)
        return;
    uint64_t age_ms = broker->clock->wall_ms - MIN(oldest_ms, broker->clock->wall_ms);
    uint64_t wait_ms = MIN(max_age_ms - MIN(age_ms, max_age_ms), (uint64_t)TRIM_WAIT_MAX_MS);
    timer_start(&broker->timers, &stream->retention,
                broker->clock->now_ms + MAX(wait_ms + 1, (uint64_t)TRIM_INTERVAL_MS));
}

static void trim(struct stream *stream)
{
    struct broker *broker = stream->queue->broker;
    struct stream_limits limits = limits_of(stream);
    uint64_t wall_ms = broker->clock->wall_ms;
    struct retention retention = {
        .since_ms = limits.max_age_ms ? wall_ms - MIN(limits.max_age_ms, wall_ms) : 0,
        .max_bytes = limits.max_size_bytes ? limits.max_size_bytes : UINT64_MAX,
        .kept_from = stream->visible_end,
    };
    store_trim(broker->store, stream->lane, &retention);
    if (first_of(stream->lane) > stream->first) {
        stream->first = first_of(stream->lane);
        list_for_each(link, &stream->cursors)
            cursor_raise_floor(CONTAINER_OF(link, struct cursor, link), stream->first);
    }
    if (!timer_is_running(&stream->retention))
        await_old_age(stream, limits.max_age_ms);
}

static void on_retention_due(struct timer *timer)
{
    trim(CONTAINER_OF(timer, struct stream, retention));
}

static void release(struct stream *stream, struct message *message)
{
    if (message)
        budget_release(&stream->queue->broker->budget, message);
}

static void on_committed(struct waiter *waiter)
{
    struct stream *stream = CONTAINER_OF(waiter, struct stream, commit);
    struct broker *broker = stream->queue->broker;
    const struct uncommitted *next;
    while ((next = uncommitted_list_first(&stream->uncommitted)) &&
           broker_has_committed(broker, next->position)) {
        struct message *message = uncommitted_list_pop_first(&stream->uncommitted).message;
        list_for_each(link, &stream->cursors)
            cursor_feed(CONTAINER_OF(link, struct cursor, link), stream->visible_end, message);
        release(stream, message);
        stream->visible_end++;
    }
    if (next)
        broker_await_commit(broker, waiter, next->position);
    else
        uncommitted_list_free(&stream->uncommitted);
    trim(stream);
}

void stream_append(struct stream *stream, struct message *message, log_position position)
{
    struct broker *broker = stream->queue->broker;
    bool is_wanted =
        stream->queue->consumer_count > 0 && broker->budget.held_bytes < BUDGET_ACTIVE_BYTES;
    uncommitted_list_push(
        &stream->uncommitted,
        (struct uncommitted){position, is_wanted ? budget_hold(&broker->budget, message) : NULL});
    stream->end++;
    if (!waiter_is_waiting(&stream->commit))
        broker_await_commit(broker, &stream->commit, position);
}

void stream_attach(struct queue *queue)
{
    struct broker *broker = queue->broker;
    struct stream *stream = memory_alloc(sizeof *stream);
    *stream = (struct stream){
        .queue = queue,
        .lane = store_open_lane(broker->store, queue->destination.id, LANE_KIND_STREAM),
        .retention.fire = on_retention_due,

    };
    stream->first = first_of(stream->lane);
    stream->visible_end = stream->end = store_lane_contents(stream->lane).next_number;
    waiter_init(&stream->commit, on_committed);
    list_init(&stream->cursors);
    queue->stream = stream;
    queue->keeps_transient = true;
    stream_update(stream);
}

void stream_update(struct stream *stream)
{
    const struct queue *queue = stream->queue;
    struct term_sources sources =
        policies_sources(queue->vhost, ARGUMENTS_OF_STREAM, queue->name, queue->arguments);
    stream->limits = terms_of_stream(&sources);
    timer_start(&queue->broker->timers, &stream->retention, 0);
}

void stream_erase_groups(struct stream *stream)
{
    map_for_each(struct cursor, group, &stream->groups)
        cursor_erase(group);
}

void stream_free(struct stream *stream)
{
    list_for_each(link, &stream->cursors)
        cursor_free(CONTAINER_OF(link, struct cursor, link));
    while (uncommitted_list_count(&stream->uncommitted) > 0)
        release(stream, uncommitted_list_pop_last(&stream->uncommitted).message);
    uncommitted_list_free(&stream->uncommitted);
    waiter_cancel(&stream->commit);
    timer_stop(&stream->queue->broker->timers, &stream->retention);
    free(stream);
}
