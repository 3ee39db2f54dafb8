#include "broker/figures.h"

#include "broker/cursor.h"
#include "broker/dead_letters.h"
#include "broker/sorter.h"

enum {
    /* Busy consumers are at their limit nearly always. They hold a queue up only once they have
     * finished no message for this long. */
    STANDSTILL_MS = 1000,
    EXAMINED_MAX = 1000, /* of a queue's consumers, or a stream's cursors */
};

static const char *const stuck_reason_names[STUCK_REASON_COUNT] = {
    [STUCK_NO_CONSUMER] = "no_consumer",
    [STUCK_PREFETCH_FULL] = "prefetch_full",
    [STUCK_CONSUMER_NOT_READING] = "consumer_not_reading",
    [STUCK_ROUTE_DOWN] = "route_down",
    [STUCK_NO_MATCHING_CONSUMER] = "no_matching_consumer",
    [STUCK_AWAITING_HANDOVER] = "awaiting_handover",
    [STUCK_UNREADABLE] = "unreadable",
    [STUCK_DEAD_LETTERS_HELD] = "dead_letters_held",
    [STUCK_DELAYED] = "delayed",
};

static const enum stuck_reason reasons_by_hindrance[HINDRANCE_COUNT] = {
    [HINDRANCE_PREFETCH] = STUCK_PREFETCH_FULL,
    [HINDRANCE_NOT_READING] = STUCK_CONSUMER_NOT_READING,
    [HINDRANCE_UNREACHABLE] = STUCK_ROUTE_DOWN,
};

const char *stuck_reason_name(enum stuck_reason reason)
{
    return stuck_reason_names[reason];
}

static uint64_t ready_bytes(struct queue *queue)
{
    if (queue->stream)
        return store_lane_contents(queue->stream->lane).body_bytes;
    uint64_t bytes = 0;
    const struct backlog *backlog;
    for (size_t i = 0; (backlog = queue_backlog_at(queue, i)); i++)
        bytes += backlog_count(backlog) > 0 ? backlog_body_bytes(backlog) : 0;
    return bytes;
}

struct queue_figures queue_figures(struct queue *queue)
{
    const struct rules *rules = queue->rules;
    struct queue_figures figures = {
        .ready_count = queue_ready_count(queue),
        .unacked_count = queue->unanswered_count,
        .ready_bytes = ready_bytes(queue),
        .unacked_bytes = queue->unanswered_bytes,
        .delayed_count = rules ? rules_waiting_count(rules) - dead_letters_held_count(rules) : 0,
        .dying_count = rules ? dead_letters_count(rules) : 0,
        .consumer_count = queue->consumer_count,
        .traffic = queue->traffic,
    };
    figures.message_count = figures.ready_count + figures.unacked_count;
    figures.message_bytes = figures.ready_bytes + figures.unacked_bytes;
    if (queue->stream)
        list_for_each(link, &queue->stream->cursors)
            traffic_add(&figures.traffic, &CONTAINER_OF(link, struct cursor, link)->queue->traffic);
    return figures;
}

void queue_figures_add(struct queue_figures *sum, const struct queue_figures *more)
{
    sum->ready_count += more->ready_count;
    sum->unacked_count += more->unacked_count;
    sum->message_count += more->message_count;
    sum->ready_bytes += more->ready_bytes;
    sum->unacked_bytes += more->unacked_bytes;
    sum->message_bytes += more->message_bytes;
    sum->delayed_count += more->delayed_count;
    sum->dying_count += more->dying_count;
    sum->consumer_count += more->consumer_count;
    traffic_add(&sum->traffic, &more->traffic);
}

/* Where they differ, the rarer trouble is the one to know about. */
static enum stuck_reason blame_consumers(const struct queue *queue)
{
    enum stuck_reason reason = NOT_STUCK;
    size_t left = EXAMINED_MAX;
    list_for_each(link, &queue->consumers) {
        const struct consumer *consumer = CONTAINER_OF(link, struct consumer, link);
        if (left-- == 0)
            break;
        if (!consumer->is_on_standby && !list_is_linked(&consumer->ready_link))
            reason = MAX(reason, reasons_by_hindrance[consumer->hindrance]);
    }
    return reason;
}

/* For a queue or a cursor that has ready messages. */
static enum stuck_reason why_undelivered(struct queue *queue)
{
    if (queue_is_unreadable(queue))
        return STUCK_UNREADABLE;
    if (queue->consumer_count == 0)
        return STUCK_NO_CONSUMER;
    if (queue->sorter && sorter_unwanted_count(queue->sorter) == queue_count_with_piles(queue))
        return queue->cursor ? NOT_STUCK : STUCK_NO_MATCHING_CONSUMER;
    if (queue->rules && queue->rules->awaits_handover)
        return STUCK_AWAITING_HANDOVER;
    bool is_moving =
        queue->answered_ms > 0 && queue->broker->clock->now_ms < queue->answered_ms + STANDSTILL_MS;
    return is_moving || !list_is_empty(&queue->ready_consumers) ? NOT_STUCK
                                                                : blame_consumers(queue);
}

/* A stream needs no consumers, but one that it has may be held up. */
static enum stuck_reason why_unread(const struct stream *stream)
{
    enum stuck_reason reason = NOT_STUCK;
    size_t left = EXAMINED_MAX;
    list_for_each(link, &stream->cursors) {
        struct queue *view = CONTAINER_OF(link, struct cursor, link)->queue;
        if (reason != NOT_STUCK || left-- == 0)
            break;
        if (view->consumer_count > 0 && queue_ready_count(view) > 0)
            reason = why_undelivered(view);
    }
    return reason;
}

enum stuck_reason queue_stuck_reason(struct queue *queue)
{
    if (queue->stream)
        return why_unread(queue->stream);
    if (queue->rules && dead_letters_held_count(queue->rules) > 0)
        return STUCK_DEAD_LETTERS_HELD;
    if (queue_ready_count(queue) > 0)
        return why_undelivered(queue);
    return queue_waiting_count(queue) > 0 ? STUCK_DELAYED : NOT_STUCK;
}
