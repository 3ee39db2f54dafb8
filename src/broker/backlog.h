/* Messages in lanes, merged by priority and then by order of arrival. Of each priority, those that
 * must be durable take one lane and all others a second, so that the numbers on disk have no holes.
 */
#pragma once

#include "broker/lane.h"

/* Its lanes are a list, and stay where they are until backlog_free. */
struct backlog {
    struct lane
        lanes[2]; /* those of priority 0, by enum lane_kind; others follow as they are needed */
    bool ignores_priority; /* the earliest arrival is next, whatever its priority */
};

enum take_result {
    TAKE_DONE,
    TAKE_EMPTY,
    TAKE_LATER,      /* the next message is on its way from the disk */
    TAKE_UNREADABLE, /* and it failed to come */
};

#define backlog_for_each(each, backlog) \
    for (struct lane * (each) = (backlog)->lanes; (each); (each) = (each)->next)

void backlog_init(struct backlog *backlog, struct queue *queue);
/* For messages that no consumer takes. */
void backlog_init_parked(struct backlog *backlog, struct queue *queue);
/* Leaves the store as it is. */
void backlog_free(struct backlog *backlog);

/* Finds or makes it. */
struct lane *backlog_lane(struct backlog *backlog, enum lane_kind kind, uint8_t priority);

static inline struct lane *backlog_lane_like(struct backlog *backlog, const struct lane *other)
{
    return other->priority == 0 ? &backlog->lanes[other->kind]
                                : backlog_lane(backlog, other->kind, other->priority);
}

static inline uint64_t backlog_count(const struct backlog *backlog)
{
    uint64_t count = backlog->lanes[0].count;
    for (const struct lane *lane = &backlog->lanes[1]; lane; lane = lane->next)
        count += lane->count;
    return count;
}

uint64_t backlog_body_bytes(const struct backlog *backlog);
bool backlog_is_failing(struct backlog *backlog);

/* Finds the lane whose first message is next, and reads ahead. A cold message's place in the order
 * is unknown, so all the heads of a priority must be in memory. */
enum take_result backlog_next(struct backlog *backlog, struct lane **next);
