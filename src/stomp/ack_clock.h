/* The acknowledgement time-out of a subscription. A delivery's time runs from when it was sent, or
 * from the last answer to an earlier one. Both ascend with the tag, so the oldest delivery is
 * always the first to be due, and one timer serves them all. */
#pragma once

#include "base/map.h"
#include "base/timer.h"
#include "broker/consumer.h"

struct subscription;

/* The time of the tags from `first_tag` up to the next one's. */
struct ack_start {
    uint64_t first_tag;
    uint64_t at_ms;
};

/* A delivery that ran out of time and was requeued, for which an ACK may yet come. */
struct overdue {
    uint64_t tag;
    uint64_t number;
    uint32_t body_size;
    struct lane *lane; /* lasts while the subscription has its queue */
};

DEFINE_DEQUE(ack_starts, struct ack_start);
DEFINE_DEQUE(overdue_list, struct overdue);
DEFINE_DEQUE_SEARCH(overdue_list, tag);

struct ack_clock {
    uint64_t timeout_ms; /* 0 if there is none */
    struct timer timer;
    struct ack_starts starts;
    struct overdue_list overdue;
    struct map redeliveries; /* the tags of those that are unacknowledged here, by message */
};

/* With UNLIMITED it has the default, if another consumer could take the message. */
void ack_clock_init(struct subscription *subscription, bool is_shared, uint64_t timeout_ms);
void ack_clock_free(struct subscription *subscription);
void ack_clock_note_delivery(struct subscription *subscription, uint64_t tag,
                             const struct delivery *delivery);
void ack_clock_note_end(struct subscription *subscription, const struct delivery *delivery);
void ack_clock_note_answer(struct subscription *subscription, uint64_t tag);

/* A late answer to `tags` settles their messages where they are still in the queue, or have come to
 * this subscription again. The first says whether that is so for all of them. */
bool ack_clock_can_settle_overdue(const struct subscription *subscription, struct range tags);
void ack_clock_answer_overdue(struct subscription *subscription, struct range tags,
                              delivery_outcome *outcome);
