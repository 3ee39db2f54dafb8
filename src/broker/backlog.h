/* Ready messages: two lanes, merged by order of arrival. Persistent messages in a durable queue
 * take one lane and all others the other, so that the numbers on disk have no holes. */
#pragma once

#include "broker/lane.h"

enum {
    BACKLOG_LANES = 2
};

struct backlog {
    struct lane lanes[BACKLOG_LANES]; /* by enum lane_kind */
};

enum take_result {
    TAKE_DONE,
    TAKE_EMPTY,
    TAKE_LATER,      /* the next message is on its way from the disk */
    TAKE_UNREADABLE, /* and it failed to come */
};

#define backlog_for_each(each, backlog)                                                      \
    for (struct lane * (each) = (backlog)->lanes; (each) < (backlog)->lanes + BACKLOG_LANES; \
         (each)++)

static inline uint64_t backlog_count(const struct backlog *backlog)
{
    return backlog->lanes[LANE_KIND_DURABLE].count + backlog->lanes[LANE_KIND_VOLATILE].count;
}

static inline void backlog_init(struct backlog *backlog, struct queue *queue)
{
    lane_init(&backlog->lanes[LANE_KIND_DURABLE], queue, LANE_KIND_DURABLE);
    lane_init(&backlog->lanes[LANE_KIND_VOLATILE], queue, LANE_KIND_VOLATILE);
}

/* Finds the lane whose first message is next, and reads ahead. A cold message's place in the order
 * is unknown, so both heads must be in memory. */
static inline enum take_result backlog_next(struct backlog *backlog, struct lane **next)
{
    enum take_result result = TAKE_DONE;
    uint64_t next_serial = UINT64_MAX;
    *next = NULL;
    backlog_for_each(lane, backlog) {
        if (lane->count == 0)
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
