#include "broker/backlog.h"

void backlog_init(struct backlog *backlog, struct queue *queue)
{
    lane_init(&backlog->lanes[LANE_KIND_DURABLE], queue, LANE_KIND_DURABLE);
    lane_init(&backlog->lanes[LANE_KIND_VOLATILE], queue, LANE_KIND_VOLATILE);
    backlog->lanes[0].next = &backlog->lanes[1];
    backlog->ignores_priority = false;
}

void backlog_init_parked(struct backlog *backlog, struct queue *queue)
{
    backlog_init(backlog, queue);
    backlog->lanes[0].is_parked = backlog->lanes[1].is_parked = true;
}

void backlog_free(struct backlog *backlog)
{
    backlog_for_each(lane, backlog)
        lane_free(lane);
    for (struct lane *lane; (lane = backlog->lanes[1].next); free(lane))
        backlog->lanes[1].next = lane->next;
}

struct lane *backlog_lane(struct backlog *backlog, enum lane_kind kind, uint8_t priority)
{
    backlog_for_each(lane, backlog)
        if (lane->kind == kind && lane->priority == priority)
            return lane;
    struct lane *lane = memory_alloc(sizeof *lane);
    lane_init(lane, backlog->lanes[0].queue, kind);
    lane->priority = priority;
    lane->is_parked = backlog->lanes[0].is_parked;
    lane->next = backlog->lanes[1].next;
    return backlog->lanes[1].next = lane;
}

uint64_t backlog_body_bytes(const struct backlog *backlog)
{
    uint64_t bytes = 0;
    for (const struct lane *lane = backlog->lanes; lane; lane = lane->next)
        bytes += lane->warm_body_bytes + lane->cold_body_bytes;
    return bytes;
}

static uint8_t highest_priority(const struct backlog *backlog)
{
    uint8_t priority = 0;
    for (const struct lane *lane = backlog->lanes[1].next; lane; lane = lane->next)
        if (lane->count > 0)
            priority = MAX(priority, lane->priority);
    return priority;
}

enum take_result backlog_next(struct backlog *backlog, struct lane **next)
{
    enum take_result result = TAKE_DONE;
    uint64_t next_serial = UINT64_MAX;
    uint8_t priority = backlog->ignores_priority ? 0 : highest_priority(backlog);
    *next = NULL;
    backlog_for_each(lane, backlog) {
        if (lane->count == 0 || lane->priority < priority)
            continue;
        lane_read_ahead(lane);
        const struct entry *head = lane_peek(lane);
        if (!head) {
            result = MAX(result, lane_is_stalled(lane) ? TAKE_UNREADABLE : TAKE_LATER);
        } else if (head->message->serial < next_serial) {
            *next = lane;
            next_serial = head->message->serial;
        }
    }
    return result == TAKE_DONE && !*next ? TAKE_EMPTY : result;
}

bool backlog_is_failing(struct backlog *backlog)
{
    backlog_for_each(lane, backlog)
        if (lane->is_failing)
            return true;
    return false;
}
