#include "broker/cursor.h"

#include "broker/definitions.h"
#include "broker/sorter.h"

enum {
    SAVE_WITHIN_MS = 50
};

static struct lane *lane_of(const struct cursor *cursor)
{
    return &cursor->queue->backlog.lanes[LANE_KIND_DURABLE];
}

static struct numbering *numbering_of(const struct cursor *cursor)
{
    return &lane_of(cursor)->numbering;
}

static void fill_lane(struct cursor *cursor)
{
    const struct stream *stream = cursor->stream;
    const struct ranges *settled = &cursor->state.settled.ranges;
    struct range_set unread = {0};
    if (stream->first < stream->visible_end)
        range_set_add(&unread, (struct range){stream->first, stream->visible_end});
    for (size_t i = 0; i < ranges_count(settled); i++)
        range_set_remove(&unread, *ranges_at(settled, i));

    struct lane *lane = lane_of(cursor);
    const struct range *front = ranges_first(settled);
    lane->stored = stream->lane;
    lane->floor = MAX(stream->first, front && front->first == 0 ? front->end : 0);
    lane->since_ms = cursor->state.since_ms;
    lane_put_stored(lane, &unread, 0);
    range_set_free(&unread);
}

struct cursor *cursor_new(struct stream *stream, uint64_t id, struct slice name,
                          struct cursor_state state)
{
    struct cursor *cursor = memory_alloc(sizeof *cursor + name.size);
    *cursor = (struct cursor){.stream = stream, .id = id, .state = state};
    cursor->name = slice_copy_to(&(uint8_t *){cursor->bytes}, name);
    cursor->queue = queue_new(stream->queue->vhost, 0,
                              &(struct queue_declaration){.name = stream->queue->name});
    cursor->queue->cursor = cursor;
    numbering_of(cursor)->delivered_below = state.delivered_below;
    fill_lane(cursor);
    list_init(&cursor->unsaved_link);
    list_append(&stream->cursors, &cursor->link);
    if (id != 0) {
        map_put(&stream->groups, cursor->name, cursor);
        stream->queue->broker->definition_count++;
    }
    return cursor;
}

static uint64_t first_number(const struct stream *stream, struct stream_start start)
{
    switch (start.kind) {
    case START_AT_FIRST:
        return 0;
    case START_AT_LAST:
        return stream->end - MIN(stream->end, 1);
    case START_AT_OFFSET:
        return start.value;
    case START_AT_TIME:
        return store_lane_first_since(stream->lane, start.value);
    default:
        return stream->end;
    }
}

struct cursor *cursor_open(struct stream *stream, struct slice group, struct stream_start start,
                           struct error *error)
{
    struct broker *broker = stream->queue->broker;
    bool is_group = group.size > 0;
    struct cursor *cursor = is_group ? map_get(&stream->groups, group) : NULL;
    if (cursor || (is_group && !definitions_check_room(broker, SLICE(""), error)))
        return cursor;

    struct cursor_state state = {.since_ms = start.kind == START_AT_TIME ? start.value : 0};
    uint64_t first = first_number(stream, start);
    if (first > 0)
        range_set_add(&state.settled, (struct range){0, first});
    cursor = cursor_new(stream, is_group ? store_new_id(broker->store) : 0, group, state);
    if (is_group)
        definitions_save_group(cursor);
    return cursor;
}

static void note_settled(struct cursor *cursor, struct range numbers)
{
    range_set_add(&cursor->state.settled, numbers);
    range_set_add(&cursor->unsaved, numbers);
}

static void save(struct cursor *cursor)
{
    const struct lane *lane = lane_of(cursor);
    if (lane->floor > 0)
        note_settled(cursor, (struct range){0, lane->floor});
    cursor->state.since_ms = lane->since_ms;
    cursor->state.delivered_below = numbering_of(cursor)->delivered_below;
    list_remove(&cursor->unsaved_link);
    definitions_update_group(cursor);
    range_set_free(&cursor->unsaved);
}

void cursors_save(struct broker *broker)
{
    list_for_each(link, &broker->unsaved_cursors)
        save(CONTAINER_OF(link, struct cursor, unsaved_link));
}

void cursor_settle(struct cursor *cursor, uint64_t number)
{
    if (cursor->id == 0)
        return;
    struct broker *broker = cursor->queue->broker;
    note_settled(cursor, range_of_one(number));
    if (!list_is_linked(&cursor->unsaved_link))
        list_append(&broker->unsaved_cursors, &cursor->unsaved_link);
    if (!timer_is_running(&broker->saving_timer))
        timer_start(&broker->timers, &broker->saving_timer, broker->clock->now_ms + SAVE_WITHIN_MS);
}

void cursor_leave(struct cursor *cursor)
{
    if (cursor->id == 0)
        cursor_free(cursor);
    else
        lane_shed(lane_of(cursor));
}

void cursor_erase(struct cursor *cursor)
{
    definitions_erase(cursor->queue->broker, cursor->id);
    cursor->queue->broker->definition_count--;
    cursor->id = 0;
}

void cursor_free(struct cursor *cursor)
{
    bool has_moved = list_is_linked(&cursor->unsaved_link) ||
                     cursor->state.delivered_below != numbering_of(cursor)->delivered_below;
    if (cursor->id != 0 && has_moved)
        save(cursor);
    if (cursor->name.size > 0)
        map_remove(&cursor->stream->groups, cursor->name);
    list_remove(&cursor->unsaved_link);
    list_remove(&cursor->link);
    traffic_add(&cursor->stream->queue->traffic, &cursor->queue->traffic);
    queue_close(cursor->queue);
    cursor->queue->cursor = NULL;
    queue_unref(cursor->queue);
    range_set_free(&cursor->state.settled);
    range_set_free(&cursor->unsaved);
    free(cursor);
}

void cursor_feed(struct cursor *cursor, uint64_t number, struct message *message)
{
    struct lane *lane = lane_of(cursor);
    if (number < lane->floor)
        return;
    /* While it looks for its starting time, everything goes by the reader, which does that. */
    bool is_kept = message && lane->since_ms == 0 && cursor->queue->consumer_count > 0 &&
                   lane_has_room(lane, message);
    struct budget *budget = &cursor->queue->broker->budget;
    lane_put(lane, (struct entry){number, true, is_kept ? budget_hold(budget, message) : NULL}, 0);
    queue_schedule(cursor->queue);
}

void cursor_raise_floor(struct cursor *cursor, uint64_t floor)
{
    lane_raise_floor(lane_of(cursor), floor);
    queue_schedule(cursor->queue);
    if (cursor->queue->sorter)
        sorter_raise_floor(cursor->queue->sorter, floor);
}
