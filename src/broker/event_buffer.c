#include "broker/event_buffer.h"

void event_buffer_attach(struct event_buffer *buffer, struct queue *queue)
{
    assert(!queue->destination.is_durable);
    buffer->queue = queue;
    queue->buffer = buffer;
    list_init(&buffer->publishers);
}

static void release_publishers(struct event_buffer *buffer)
{
    buffer->is_full = false;
    waiters_wake(&buffer->publishers);
}

void event_buffer_detach(struct event_buffer *buffer)
{
    buffer->queue->buffer = NULL;
    buffer->queue = NULL;
    release_publishers(buffer);
}

bool event_buffer_wants(const struct event_buffer *buffer, const struct message *message)
{
    return !buffer->selector || selector_matches(buffer->selector, message_properties(message));
}

/* The size of a cold event is unknown, and nothing reads the byte counts of a volatile lane. */
static void drop_excess(struct event_buffer *buffer)
{
    struct lane *lane = &buffer->queue->backlog.lanes[LANE_KIND_VOLATILE];
    for (; lane->count > buffer->limit; buffer->dropped_count++) {
        struct delivery dropped = queue_withdraw(lane, lane_lowest(lane), 0);
        delivery_discard(&dropped);
        ++*buffer->dropped_total;
    }
}

void event_buffer_start_dropping(struct event_buffer *buffer)
{
    buffer->is_dropping = true;
    drop_excess(buffer);
    release_publishers(buffer);
}

struct list *event_buffer_note_push(struct event_buffer *buffer)
{
    if (backlog_count(&buffer->queue->backlog) <= buffer->limit)
        return NULL;
    if (buffer->is_dropping) {
        drop_excess(buffer);
        return NULL;
    }
    if (!buffer->is_full) {
        buffer->is_full = true;
        buffer->on_full(buffer);
    }
    return buffer->is_full ? &buffer->publishers : NULL;
}

void event_buffer_note_drain(struct event_buffer *buffer)
{
    uint64_t count = backlog_count(&buffer->queue->backlog);
    if (count <= buffer->limit)
        release_publishers(buffer);
    if (count == 0)
        buffer->is_dropping = false;
}
